"""Pretrained image features for the perceptual loss, fetched from the Hugging Face hub by name."""

from collections import OrderedDict

import torch
from huggingface_hub import hf_hub_download
from safetensors.torch import load_file
from torch import Tensor, nn

from facelight.errors import SetupError

WEIGHTS = {"vgg19": "timm/vgg19.tv_in1k", "resnet18": "timm/resnet18.a1_in1k"}

_IMAGENET = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)  # mean and deviation


class VGG19(nn.Module):
    """Its first three blocks, under the names that the weights have."""

    def __init__(self) -> None:
        super().__init__()
        self.features, inputs = nn.Sequential(), 3
        for width, count in ((64, 2), (128, 2), (256, 4)):
            for _ in range(count):
                self.features.extend([nn.Conv2d(inputs, width, 3, padding=1), nn.ReLU()])
                inputs = width
            self.features.append(nn.MaxPool2d(2))

    def blocks(self) -> list[nn.Module]:
        return [self.features[:4], self.features[4:9], self.features[9:18]]


class _Basic(nn.Module):
    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        stride = outputs // inputs
        self.conv1, self.bn1 = (
            nn.Conv2d(inputs, outputs, 3, stride, 1, bias=False),
            nn.BatchNorm2d(outputs),
        )
        self.conv2, self.bn2 = (
            nn.Conv2d(outputs, outputs, 3, 1, 1, bias=False),
            nn.BatchNorm2d(outputs),
        )
        self.downsample = nn.Sequential()
        if stride > 1:
            self.downsample.extend(
                [nn.Conv2d(inputs, outputs, 1, stride, bias=False), nn.BatchNorm2d(outputs)]
            )

    def forward(self, features: Tensor) -> Tensor:
        change = self.bn2(self.conv2(self.bn1(self.conv1(features)).relu()))
        return (self.downsample(features) + change).relu()


class ResNet18(nn.Module):
    """Its stem and first two stages, under the names that the weights have."""

    def __init__(self) -> None:
        super().__init__()
        self.conv1, self.bn1 = nn.Conv2d(3, 64, 7, 2, 3, bias=False), nn.BatchNorm2d(64)
        self.layer1 = nn.Sequential(_Basic(64, 64), _Basic(64, 64))
        self.layer2 = nn.Sequential(_Basic(64, 128), _Basic(128, 128))

    def blocks(self) -> list[nn.Module]:
        stem = nn.Sequential(self.conv1, self.bn1, nn.ReLU())
        return [stem, nn.Sequential(nn.MaxPool2d(3, 2, 1), self.layer1), self.layer2]


class Features(nn.Module):
    """(B, 3, H, W) sRGB -> the outputs of three blocks. It never trains."""

    def __init__(self, name: str) -> None:
        super().__init__()
        network = VGG19() if name == "vgg19" else ResNet18()
        try:
            weights = load_file(hf_hub_download(WEIGHTS[name], "model.safetensors"))
        except Exception as error:
            raise SetupError(
                f"cannot fetch {WEIGHTS[name]} from huggingface.co ({type(error).__name__}); "
                "choose other features with --set features=resnet18 or --set features=none"
            ) from error
        network.load_state_dict(OrderedDict((key, weights[key]) for key in network.state_dict()))
        self.blocks = nn.ModuleList(network.blocks()).eval().requires_grad_(False)

    def forward(self, image: Tensor) -> list[Tensor]:
        mean, deviation = torch.tensor(_IMAGENET, device=image.device)[..., None, None]
        outputs = [(image - mean) / deviation]
        for block in self.blocks:
            outputs.append(block(outputs[-1]))
        return outputs[1:]
