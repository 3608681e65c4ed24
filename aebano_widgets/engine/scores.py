from .target import squash as squash
