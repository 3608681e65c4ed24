from . import networks

trainable, folded = networks.trainable_compact, networks.folded
