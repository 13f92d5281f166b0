"""The networks that sleap-nn is given, in the terms of its configuration files."""


def network(head, backbone, scale, stride, sigma=2.5, rate=1e-3, batch=4):
    ((kind, sizes),) = backbone.items()
    crop = {"crop_size": 144} if head == "centered_instance" else {}  # the least that holds every fly
    anchor = {} if head == "single_instance" else {"anchor_part": "1"}  # the thorax
    return {
        "head": head,
        "backbone": {kind: {**sizes, "output_stride": stride}},
        "input": {"scale": scale, **crop},
        "maps": {"sigma": sigma, "output_stride": stride, **anchor},
        "rate": rate,
        "batch": batch,
    }


def unet(filters, growth):
    return {"unet": {"filters": filters, "filters_rate": growth, "max_stride": 16}}


# The first three stages of the ResNet-18 that `network` starts from, with a light decoder.
RESNET = {
    "pretrained": {
        "model_name": "timm/resnet18.a1_in1k",
        "out_indices": [1, 2, 3],
        "max_stride": 16,
        "filters_rate": 1.0,
    }
}

# The sizes of its sample configurations "medium_rf" and "centroid_unet". These are timed, not trained.
SAMPLE = {
    "wheel": [network("single_instance", unet(16, 2.0), 1.0, 2)],
    "flies": [network("centroid", unet(16, 2.0), 0.5, 2), network("centered_instance", unet(24, 2.0), 1.0, 4)],
}
REDUCED = {
    "wheel": [network("single_instance", unet(16, 1.5), 0.5, 4)],
    "flies": [network("centroid", unet(8, 1.5), 0.25, 2), network("centered_instance", unet(16, 1.5), 1.0, 4)],
}

# Its manual advises a pretrained backbone where training is short. Finding a thorax needs none.
TRAINED = {
    "wheel": [network("single_instance", RESNET, 0.5, 4, sigma=1.5, batch=2)],
    "flies": [
        network("centroid", unet(8, 1.5), 0.25, 2, sigma=1.5, rate=2e-3, batch=2),
        network("centered_instance", RESNET, 1.0, 4, sigma=2.0, rate=1.5e-3),
    ],
}
SHARE_OF_TIME = {"single_instance": 1, "centroid": 0.2, "centered_instance": 0.8}

LIGHTING = {"contrast_p": 1.0, "brightness_min": 0.75, "brightness_max": 1.25, "brightness_p": 1.0}
SHIFT = {"translate_width": 0.02, "translate_height": 0.02, "translate_p": 1.0}
AUGMENTATION = {
    "wheel": {"intensity": LIGHTING, "geometric": {"rotation_min": -10.0, "rotation_max": 10.0, **SHIFT}},
    "flies": {
        "intensity": LIGHTING,
        "geometric": {"rotation_min": -180.0, "rotation_max": 180.0, "flip_p": 0.5, **SHIFT},
    },
}
MIRROR_PAIRS = {"wheel": [], "flies": [(left, left + 1) for left in range(3, 13, 2)]}
