from . import networks

network = networks.scene
