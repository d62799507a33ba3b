"""Random variations of a batch of examples, computed on the training device.

Both public functions change `batch` in place. Inside this module, images are float tensors of
shape (batch, 3, rows, columns): brightness and two colour differences, with paper near 0.
"""

import math
from dataclasses import fields

import torch
from torch import Tensor
from torch.nn import functional

from recognize.pipeline.localize.line_crops import GAP_LEVEL
from recognize.pipeline.localize.line_detector import DetectorMaps
from recognize.pipeline.training.rebuild.line_targets import UNKNOWN
from recognize.pipeline.training.rebuild.networks import Tensors

_WARPED_FRACTION = 0.7  # the other examples keep their geometric targets
_GEOMETRIC_TARGETS = ("center_offset", "pixel_offsets", "ink", "vertical_offset", "height_error")
_MAX_SHIFT = 5  # pixels by which a warp may move a column


def augment_line_batch(batch: Tensors) -> None:
    """Warp most of the line examples, and degrade all of them."""
    images = batch["image"].permute(0, 3, 1, 2).float()
    is_gap = (images == GAP_LEVEL).all(1, keepdim=True).all(2, keepdim=True)
    images = images.masked_fill(is_gap, 0)

    warped = slice(int(_WARPED_FRACTION * len(images)))
    images[warped] = _warp_lines(images[warped])
    for name in _GEOMETRIC_TARGETS:
        batch[name][warped] = UNKNOWN
    allowed = batch["allows_character"][warped, None].float()
    widened = functional.max_pool1d(allowed, kernel_size=3, stride=1, padding=1)
    batch["allows_character"][warped] = widened[:, 0].to(torch.int8)

    images = _vary_stroke_width(images)
    images = _vary_exposure(images)
    brightness = images[:, :1]
    show_through = brightness.roll(1, dims=0).flip(3)
    brightness += _sample_strength(images, probability=0.2, maximum=0.22) * show_through
    batch["image"] = images.clamp(-127, 127).masked_fill(is_gap, GAP_LEVEL).permute(0, 2, 3, 1)


def augment_detector_batch(batch: Tensors) -> None:
    """Zoom and shift each square with wraparound, turn a few by 180 degrees, and degrade all."""
    images = batch["image"].permute(0, 3, 1, 2).float()
    count, device = len(images), images.device
    log_zoom = (0.08 * torch.randn(count, device=device)).clamp(-0.16, 0.16)
    log_stretch = 0.1 * torch.randn(count, device=device)
    sign = torch.where(torch.rand(count, device=device) < 0.08, -1, 1)
    transforms = torch.zeros(count, 2, 3, device=device)  # from output to input coordinates
    transforms[:, 0, 0] = sign * torch.exp(-log_zoom - log_stretch)
    transforms[:, 1, 1] = sign * torch.exp(-log_zoom)
    transforms[:, :, 2] = 2 * torch.rand(count, 2, device=device)

    names = [field.name for field in fields(DetectorMaps)]
    maps = torch.stack([batch[name] for name in names], 1).float()
    maps = _resample_with_wraparound(maps, transforms, "nearest")
    batch.update(zip(names, maps.unbind(1), strict=True))
    batch["log_size"] = batch["log_size"] + log_zoom[:, None, None]

    images = _resample_with_wraparound(images, transforms, "bicubic")
    batch["image"] = _vary_exposure(images).clamp(-127, 127).permute(0, 2, 3, 1)


def _resample_with_wraparound(planes: Tensor, transforms: Tensor, mode: str) -> Tensor:
    grid = functional.affine_grid(transforms, planes.shape, align_corners=False)
    wrapped_grid = (grid + 1) % 2 - 1
    return functional.grid_sample(planes, wrapped_grid, mode, "border", align_corners=False)


def _warp_lines(images: Tensor) -> Tensor:
    """Distort elastically, and let the spacing, slant, baseline and height drift along a line."""
    _, _, height, width = images.shape
    rows = torch.arange(height, device=images.device).view(1, 1, -1, 1) - (height - 1) / 2
    columns = torch.arange(width, device=images.device).view(1, 1, 1, -1) - (width - 1) / 2
    elasticity = _sample_strength(images, probability=0.9, maximum=1.1)

    x_shift = elasticity * _sample_smooth_noise(images, 5, width // 8)
    x_shift += 1.3 * _sample_smooth_noise(images, 1, width // 20)  # spacing
    x_shift += 0.16 * rows * _sample_smooth_noise(images, 1, width // 128)  # slant
    y_shift = elasticity * _sample_smooth_noise(images, 5, width // 8)
    y_shift += _sample_smooth_noise(images, 1, width // 24)  # baseline
    y_shift += 0.1 * rows * _sample_smooth_noise(images, 1, width // 32)  # height

    x = (columns + x_shift.clamp(-_MAX_SHIFT, _MAX_SHIFT)) * 2 / width
    y = (rows + y_shift) * 2 / height
    grid = torch.cat([x, y], 1).permute(0, 2, 3, 1)
    return functional.grid_sample(images, grid, "bicubic", "border", align_corners=False)


def _vary_stroke_width(images: Tensor) -> Tensor:
    brightness = images[:, :1]
    thicker = -functional.max_pool2d(-brightness, kernel_size=3, stride=1, padding=1)
    thinner = functional.max_pool2d(brightness, kernel_size=3, stride=1, padding=1)
    brightness = brightness.lerp(thicker, _sample_strength(images, probability=0.15, maximum=0.55))
    brightness = brightness.lerp(thinner, _sample_strength(images, probability=0.15, maximum=0.4))
    return torch.cat([brightness, images[:, 1:]], 1)


def _vary_exposure(images: Tensor) -> Tensor:
    """Blur or sharpen, fade in patches, rotate the hue, scale the saturation, and add noise."""
    count, _, height, width = images.shape
    detail = images - functional.avg_pool2d(images, kernel_size=3, stride=1, padding=1)
    blur = _sample_strength(images, probability=0.25, maximum=1)
    sharpening = _sample_strength(images, probability=0.15, maximum=1)
    images = images + (sharpening - blur) * detail

    fading = _sample_strength(images, probability=0.3, maximum=0.45)
    log_gain = fading * _sample_smooth_noise(images, height // 4, width // 4)
    log_gain += 0.15 * _sample_smooth_noise(images, 1, width // 64)
    images = images * log_gain.clamp(-1.2, 0.5).exp()

    hue_angle = math.pi / 3 * torch.randn(count, 1, 1, 1, device=images.device)
    saturation = 1.3 - _sample_strength(images, probability=0.7, maximum=1.3)
    cosine, sine = saturation * hue_angle.cos(), saturation * hue_angle.sin()
    brightness, red, blue = images.split(1, dim=1)
    noise = _sample_strength(images, probability=0.3, maximum=6) * torch.randn_like(brightness)
    planes = [brightness + noise, cosine * red + sine * blue, cosine * blue - sine * red]
    return torch.cat(planes, 1)


def _sample_strength(images: Tensor, probability: float, maximum: float) -> Tensor:
    """Return (batch, 1, 1, 1) values: with `probability` uniform up to `maximum`, and else 0."""
    switch, strength = torch.rand(2, len(images), 1, 1, 1, device=images.device)
    return (switch < probability) * strength * maximum


def _sample_smooth_noise(images: Tensor, knot_rows: int, knot_columns: int) -> Tensor:
    """Return (batch, 1, rows, columns) noise, interpolated between standard normal knots."""
    knots = torch.randn(len(images), 1, knot_rows, knot_columns, device=images.device)
    return functional.interpolate(knots, images.shape[2:], mode="bilinear", align_corners=True)
