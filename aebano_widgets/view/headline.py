from ..engine.explanation import Explanation


def headline(e: Explanation, patches: object) -> str:
    return e.headline
