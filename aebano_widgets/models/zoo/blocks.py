from .networks import with_scores as with_scores
