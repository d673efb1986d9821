"""Exports each family of networks with its makers' code, and records what that code finds in a picture.

    python tests/makers/export.py FOLDER VIDEO DETR_FOLDER YOLO11_POSE.pt

It needs an environment of its own (docs/networks.md), since Ultralytics is AGPL. check.py then reads FOLDER.
Apart from DETR and YOLO11-pose the weights are random: that exercises the decoding, not the accuracy.
"""

import shutil
import sys
from pathlib import Path

import cv2
import numpy as np
import torch
import transformers


def save(name, picture, corners, scores, **more):
    np.savez(folder / f"{name}.npz", picture=picture, corners=np.asarray(corners), scores=np.asarray(scores), **more)
    print(name, len(scores), "people")


def export(model, name, size, input_name, output_names, **options):
    example, path = torch.rand(1, 3, *size), folder / f"{name}.onnx"
    names = {"input_names": [input_name], "output_names": output_names}
    torch.onnx.export(model.eval(), (example,), path, opset_version=17, dynamo=False, **names, **options)
    return path


def as_tensor(picture):
    return torch.from_numpy(picture[..., ::-1].copy()).permute(2, 0, 1)[None].float()


def enliven(model, example, class_count, person=0):
    """Fresh networks answer the same everywhere. Fit their batch norms to the picture, and make people likely."""
    model.eval()
    for layer in model.modules():
        if isinstance(layer, torch.nn.BatchNorm2d):
            layer.train().momentum = 1.0
        elif isinstance(getattr(layer, "bias", None), torch.Tensor) and len(layer.bias) == class_count:
            layer.bias[:], layer.bias[person] = -9, 0
    model(example)
    return model.eval()


def ultralytics_families():
    from ultralytics import RTDETR, YOLO

    wide = frame[100:500, 100:740]
    for name, source, options in [
        ("yolo11-pose", yolo11_pose, {}),
        ("yolo11-pose-nms", yolo11_pose, {"nms": True}),
        ("yolo11-pose-dynamic", yolo11_pose, {"dynamic": True}),
        ("yolov8", "yolov8n.yaml", {}),
        ("yolov8-pose", "yolov8n-pose.yaml", {}),
        ("yolo11", "yolo11n.yaml", {}),
        ("yolo26", "yolo26n.yaml", {}),
        ("yolo26-pose", "yolo26n-pose.yaml", {}),
        ("yolo26-nms-free", "yolo26n.yaml", {"nms": False}),
        ("yolo26-pose-nms-free", "yolo26n-pose.yaml", {"nms": False}),
        ("ultralytics-rt-detr", "rtdetr-l.yaml", {}),
    ]:
        maker, picture = (RTDETR, square(640)) if "detr" in name else (YOLO, wide)
        model = maker(source)
        if source != yolo11_pose:
            enliven(model.model, as_tensor(square(640)) / 255, class_count=model.model.yaml["nc"])
            model.model.names[0] = "person"
        path = shutil.move(model.export(format="onnx", simplify=False, **options), folder / f"{name}.onnx")
        exported = maker(path) if maker is RTDETR else maker(path, task=model.task)
        found = exported.predict(picture, classes=[0], conf=0.05, rect=False, verbose=False)[0].numpy()
        more = {} if found.keypoints is None else {"keypoints": found.keypoints.data}
        save(name, picture, found.boxes.xyxy, found.boxes.conf, **more)


def yolox():
    from yolox.config import YoloxConfig
    from yolox.data import ValTransform
    from yolox.utils import postprocess

    picture = frame[100:400, 250:666]
    example = torch.from_numpy(ValTransform()(picture, None, (416, 416))[0])[None]
    model = enliven(YoloxConfig.get_named_config("yolox_tiny").get_model(), example, class_count=80)
    for objectness in model.head.obj_preds:
        objectness.bias[:] = 0
    [found] = postprocess(model(example), 80, conf_thre=0.05, nms_thre=0.7)
    for name, decoded in ("yolox", False), ("yolox-decoded", True):
        model.head.decode_in_inference = decoded
        export(model, name, (416, 416), "images", ["output"])
        save(name, picture, found[:, :4], found[:, 4] * found[:, 5])


class _Heads(torch.nn.Module):
    def __init__(self, model):
        super().__init__()
        self.model = model

    def forward(self, pixels):
        outputs = self.model(pixels)
        return outputs.logits, outputs.pred_boxes


def with_transformers(name, model, processor, picture, person):
    size = picture.shape[:2]
    export(_Heads(model), name, size, "pixel_values", ["logits", "pred_boxes"])
    outputs = model(processor(picture[..., ::-1].copy(), do_resize=False, return_tensors="pt").pixel_values)
    [found] = processor.post_process_object_detection(outputs, threshold=0.05, target_sizes=[size])
    save(name, picture, *(found[column][found["labels"] == person] for column in ("boxes", "scores")))


def detr():
    model = transformers.DetrForObjectDetection.from_pretrained(detr_folder).eval()
    with_transformers("detr", model, transformers.DetrImageProcessor(), cv2.resize(frame, (640, 480)), person=1)


def real_time_detrs():
    for name, maker, config in [
        ("rt-detr", transformers.RTDetrForObjectDetection, transformers.RTDetrConfig),
        ("d-fine", transformers.DFineForObjectDetection, transformers.DFineConfig),
    ]:
        model = enliven(maker(config(num_labels=80)), as_tensor(square(320)) / 255, class_count=80)
        with_transformers(name, model, transformers.RTDetrImageProcessor(), square(320), person=0)


def rf_detr():
    from rfdetr import RFDETRNano

    model, picture = RFDETRNano(pretrain_weights=None, device="cpu"), square(384)
    model.model.model.class_embed.bias[:], model.model.model.class_embed.bias[1] = -9, 0
    found = model.predict(picture[..., ::-1].copy(), threshold=0.05)
    shutil.move(model.export(output_dir=str(folder), verbose=False), folder / "rf-detr.onnx")
    save("rf-detr", picture, found.xyxy[found.class_id == 1], found.confidence[found.class_id == 1])


class _Profiles(torch.nn.Module):
    """RTMPose's outputs from no trained weights: each keypoint is the brightest column and row of a filtered crop."""

    def __init__(self):
        super().__init__()
        self.filters = torch.nn.Conv2d(3, 17, 15, padding=7, padding_mode="replicate")
        self.filters.weight[:] = torch.randn(17, 1, 1, 1) * (1 + torch.rand(1, 1, 15, 15)) / 675

    def forward(self, crops):
        maps = torch.nn.functional.interpolate(self.filters(crops), scale_factor=2.0, mode="bilinear")
        return maps.mean(2), maps.mean(3)


def rtmpose():
    from rtmlib import RTMPose

    batches = {name: {0: "batch"} for name in ("input", "simcc_x", "simcc_y")}
    path = export(_Profiles(), "rtmpose", (256, 192), "input", ["simcc_x", "simcc_y"], dynamic_axes=batches)
    corners = [[252, 219, 286, 309], [498, 157, 530, 234], [638, 239, 686, 323]]
    keypoints, scores = RTMPose(str(path))(frame[..., ::-1].copy(), corners)  # it was trained on RGB
    save("rtmpose", frame, corners, scores, keypoints=keypoints)


def square(side):
    return cv2.resize(frame, (side, side))


if __name__ == "__main__":
    folder, frame = Path(sys.argv[1]), cv2.VideoCapture(sys.argv[2]).read()[1]
    detr_folder, yolo11_pose = sys.argv[3:]
    folder.mkdir(exist_ok=True)
    torch.manual_seed(0)
    for family in (detr, ultralytics_families, yolox, real_time_detrs, rf_detr, rtmpose):
        with torch.no_grad():
            family()
