"""Run DETR, as it comes, over image files. The weights are fetched from Hugging Face on first use."""

import json
import sys
from typing import Any

import torch
from PIL import Image
from transformers import DetrForObjectDetection, DetrImageProcessor


def main(job: dict[str, Any]) -> list[list[dict[str, Any]]]:
    """For each image, what was found: a COCO label, a score and a box (left, top, right, bottom)."""
    torch.set_num_threads(1)
    processor = DetrImageProcessor.from_pretrained(job["model"])
    model = DetrForObjectDetection.from_pretrained(job["model"]).eval()
    found = []
    for path in job["images"]:
        image = Image.open(path)
        with torch.inference_mode():
            outputs = model(**processor(images=image, return_tensors="pt"))
        (each,) = processor.post_process_object_detection(outputs, job["threshold"], [image.size[::-1]])
        columns = (each[name].tolist() for name in ("labels", "scores", "boxes"))
        found.append(
            [
                {"label": model.config.id2label[label], "score": score, "box_px": box_px}
                for label, score, box_px in zip(*columns, strict=True)
            ]
        )
    return found


if __name__ == "__main__":
    print(json.dumps(main(json.load(sys.stdin))))
