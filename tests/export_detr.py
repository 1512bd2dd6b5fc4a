"""Exports facebook/detr-resnet-50 to ONNX for the optional test of model_type=detr.

pip install torch torchvision transformers timm onnx
python tests/export_detr.py detr.onnx
VINFER_TEST_DETR=$PWD/detr.onnx make test ARGS="-k test_detr"
"""

import sys

import onnx
import torch
from transformers import DetrForObjectDetection


class Outputs(torch.nn.Module):
    def __init__(self, model):
        super().__init__()
        self.model = model

    def forward(self, pixel_values):
        result = self.model(pixel_values=pixel_values)
        return result.logits, result.pred_boxes


def main(path):
    model = DetrForObjectDetection.from_pretrained("facebook/detr-resnet-50").eval()
    torch.onnx.export(
        Outputs(model).eval(),
        (torch.zeros(1, 3, 96, 128),),
        path,
        input_names=["pixel_values"],
        output_names=["logits", "pred_boxes"],
        dynamic_axes={"pixel_values": {2: "height", 3: "width"}},
        opset_version=17,
        dynamo=False,
    )
    exported = onnx.load(path)
    onnx.helper.set_model_props(exported, {"names": repr(model.config.id2label)})
    onnx.save(exported, path)


if __name__ == "__main__":
    main(sys.argv[1])
