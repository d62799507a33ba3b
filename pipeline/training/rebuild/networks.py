"""The layers of the localizer's two convolutional networks, in PyTorch.

Both take a batch of contrast images, (batch, rows, columns, 3) in the range of int8, and return
their outputs by name. `localize.line_detector` and `localize.line_recognizer` document those.
"""

from dataclasses import dataclass, fields
from itertools import pairwise

from torch import Tensor, nn
from torch.nn import functional

from recognize.pipeline.localize.line_crops import CROP_HEIGHT
from recognize.pipeline.localize.line_detector import DetectorMaps
from recognize.pipeline.localize.line_recognizer import (
    CTC_ALPHABET,
    FRAME_WIDTH,
    ORIENTATIONS,
    SCALAR_OUTPUTS,
)

Tensors = dict[str, Tensor]
Pair = int | tuple[int, int]  # one value for both axes, or (rows, columns)

INPUT_SCALE = 32  # levels of a contrast image per unit of a network's input
FRAME_FEATURE_COUNT = 128  # size of the line recognizer's last hidden layer


def build_conv_block(
    input_channels: int,
    output_channels: int,
    kernel_size: Pair = 3,
    stride: Pair = 1,
    padding: Pair = 1,
    dilation: Pair = 1,
) -> nn.Sequential:
    """Return a convolution followed by batch normalization and a ReLU."""
    convolution = nn.Conv2d(
        input_channels, output_channels, kernel_size, stride, padding, dilation, bias=False
    )
    return nn.Sequential(convolution, nn.BatchNorm2d(output_channels), nn.ReLU(inplace=True))


def to_input_planes(images: Tensor) -> Tensor:
    """Convert (batch, rows, columns, 3) contrast images to (batch, 3, rows, columns) floats."""
    return (images.float() / INPUT_SCALE).permute(0, 3, 1, 2)


class ResidualBlock(nn.Module):
    """Adds a 3 x 3 convolution of its input to the input."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.branch = build_conv_block(channels, channels)

    def forward(self, features: Tensor) -> Tensor:
        return features + self.branch(features)


class DilatedBlock(nn.Module):
    """Adds to each column a convolution of itself and the columns `dilation` away."""

    def __init__(self, channels: int, dilation: int, dropout: float) -> None:
        super().__init__()
        self.branch = build_conv_block(
            channels, channels, kernel_size=(1, 3), padding=(0, dilation), dilation=(1, dilation)
        )
        self.dropout = nn.Dropout(dropout)

    def forward(self, features: Tensor) -> Tensor:
        return features + self.dropout(self.branch(features))


class DetectorNetwork(nn.Module):
    """A U-Net (Ronneberger et al. 2015) with levels at strides 4, 8, 16 and 32."""

    def __init__(self, channels: tuple[int, ...] = (32, 48, 96, 128)) -> None:
        super().__init__()
        level_pairs = list(pairwise(channels))
        self.stem = nn.Sequential(
            build_conv_block(3, channels[0], kernel_size=4, stride=4, padding=0),
            ResidualBlock(channels[0]),
        )
        self.encoders = nn.ModuleList(
            nn.Sequential(build_conv_block(fine, coarse, stride=2), ResidualBlock(coarse))
            for fine, coarse in level_pairs
        )
        self.bottleneck = nn.Sequential(ResidualBlock(channels[-1]), ResidualBlock(channels[-1]))
        self.projections = nn.ModuleList(
            build_conv_block(coarse, fine, kernel_size=1, padding=0) for fine, coarse in level_pairs
        )
        self.decoders = nn.ModuleList(build_conv_block(fine, fine) for fine, _ in level_pairs)
        # Each position at stride 4 predicts a block of 2 x 2 cells for every map.
        self.head = nn.Linear(channels[0], len(fields(DetectorMaps)) * 2 * 2)

    def forward(self, images: Tensor) -> Tensors:
        levels = [self.stem(to_input_planes(images))]
        for encoder in self.encoders:
            levels.append(encoder(levels[-1]))
        features = self.bottleneck(levels.pop())
        for projection, decoder in zip(self.projections[::-1], self.decoders[::-1], strict=True):
            upsampled = functional.interpolate(projection(features), scale_factor=2.0)
            features = decoder(levels.pop() + upsampled)
        features = features.permute(0, 2, 3, 1)
        blocks = self.head(features.flatten(0, 2))
        return {"blocks": blocks.reshape(*features.shape[:3], -1).float()}


@dataclass(frozen=True)
class RecognizerSize:
    """The widths and depths of a line recognizer."""

    channels: tuple[int, int, int, int]  # at row strides 2, 4 and 8, then in the context layers
    stroke_depth: int  # residual blocks at row stride 4
    shape_depth: int  # residual blocks at row stride 8
    dilations: tuple[int, ...]  # one context layer each, in steps of 4 pixels
    dropout: float  # in the context layers


RECOGNIZER_SIZES = {
    "large": RecognizerSize((64, 128, 256, 384), 3, 5, (1, 2, 4, 8, 16, 1, 2, 4, 8, 1), 0.1),
    "medium": RecognizerSize((32, 80, 160, 256), 2, 3, (1, 2, 4, 8, 16, 4, 2, 1), 0.03),
    "small": RecognizerSize((32, 64, 112, 192), 2, 2, (1, 2, 4, 8, 2, 1), 0),
}


class RecognizerNetwork(nn.Module):
    """Convolutions over a line crop, then dilated convolutions along it."""

    def __init__(self, size: RecognizerSize) -> None:
        super().__init__()
        stem_channels, stroke_channels, shape_channels, context_channels = size.channels
        self.strokes = nn.Sequential(
            build_conv_block(3, stem_channels, kernel_size=4, stride=2),
            build_conv_block(stem_channels, stroke_channels, stride=2),
            *(ResidualBlock(stroke_channels) for _ in range(size.stroke_depth)),
        )
        self.shapes = nn.Sequential(
            build_conv_block(stroke_channels, shape_channels, stride=(2, 1)),
            *(ResidualBlock(shape_channels) for _ in range(size.shape_depth)),
        )
        remaining_rows = CROP_HEIGHT // 8
        self.context = nn.Sequential(
            build_conv_block(shape_channels, context_channels, (remaining_rows, 1), padding=0),
            *(DilatedBlock(context_channels, step, size.dropout) for step in size.dilations),
            # Each position at stride 4 yields the features of two frames.
            build_conv_block(context_channels, 2 * FRAME_FEATURE_COUNT, kernel_size=1, padding=0),
        )
        self.ink_head = nn.Conv2d(stroke_channels, 4 * 4, 1)
        self.pixel_offset_head = nn.Conv2d(shape_channels, 2 * 4, 1)
        output_count = len(CTC_ALPHABET) + len(ORIENTATIONS) + len(SCALAR_OUTPUTS)
        self.frame_head = nn.Linear(FRAME_FEATURE_COUNT, output_count)

    def forward(self, images: Tensor) -> Tensors:
        batch_size = images.shape[0]
        strokes = self.strokes(to_input_planes(images))
        shapes = self.shapes(strokes)
        context = self.context(shapes).permute(0, 2, 3, 1)
        frames = self.frame_head(context.reshape(batch_size, -1, FRAME_FEATURE_COUNT)).float()
        first_scalar = len(CTC_ALPHABET) + len(ORIENTATIONS)
        ink = functional.pixel_shuffle(self.ink_head(strokes), 4).transpose(2, 3)
        pixel_offsets = self.pixel_offset_head(shapes).permute(0, 3, 1, 2)
        return {
            "symbols": frames[..., : len(CTC_ALPHABET)],
            "orientations": frames[..., len(CTC_ALPHABET) : first_scalar],
            **{name: frames[..., i] for i, name in enumerate(SCALAR_OUTPUTS, first_scalar)},
            "ink": ink.reshape(batch_size, -1, FRAME_WIDTH, CROP_HEIGHT).float(),
            "pixel_offsets": pixel_offsets.reshape(batch_size, -1, CROP_HEIGHT // 2).float(),
        }
