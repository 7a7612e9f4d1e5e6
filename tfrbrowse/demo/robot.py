"""Episodes of a robot arm that puts a block in a bowl, as a TensorFlow Datasets folder (RLDS).

The table is the square from -1 to 1 in x and y, with y away from the front camera. z is height.
"""

import json
import math
from collections.abc import Iterator
from dataclasses import dataclass
from random import Random
from typing import NamedTuple

from PIL import Image, ImageColor, ImageDraw

from tfrbrowse.demo.examples import example
from tfrbrowse.demo.pictures import encoded
from tfrbrowse.storage.tfrecord.framing import frame

_NAME = "robot"
_EPISODES = {"train": 12, "val": 4}
_FRONT_SIZE, _WRIST_SIZE = (128, 96), (96, 96)
_BLOCKS = {"red": "#e5484d", "green": "#46b86b", "yellow": "#f5c93c"}
_BOWLS = {"blue": "#3f7fe0", "white": "#e9e6df"}
_WALL, _TABLE, _GRAIN = "#27303f", "#b08457", "#9c7248"
_ARM, _JOINT, _FINGER = "#dfe3e8", "#ff9f43", "#3a3f47"
_BLOCK_RADIUS, _BOWL_RADIUS = 0.13, 0.3
_CARRYING_HEIGHT = 0.75

Point = tuple[float, float]


class Pose(NamedTuple):
    """Of the gripper. `grip` is 0 when it is open and 1 when it is closed."""

    x: float
    y: float
    z: float
    roll: float = 0.0
    pitch: float = 0.0
    yaw: float = 0.0
    grip: float = 0.0


@dataclass
class Tabletop:
    blocks: dict[str, Pose]
    bowl: Pose
    bowl_colour: str
    gripper: Pose


def robot_files() -> dict[str, bytes]:
    """By their names in the folder."""
    chance = Random(12)
    files, splits = {}, []
    for split, count in _EPISODES.items():
        shard = frame([_episode(chance, f"{split}-{number:02}") for number in range(count)])
        files[f"{_NAME}-{split}.tfrecord-00000-of-00001"] = shard
        splits.append({"name": split, "numBytes": str(len(shard)), "shardLengths": [str(count)]})
    info = {"name": _NAME, "version": "1.0.0", "fileFormat": "tfrecord", "splits": splits}
    files["dataset_info.json"] = json.dumps(info, indent=1).encode()
    files["features.json"] = json.dumps(_features(), indent=1).encode()
    return files


# The motion


def _episode(chance: Random, name: str) -> bytes:
    columns = chance.sample([-0.72, -0.26, 0.22, 0.7], 4)
    bowl, *places = (
        Pose(x, chance.uniform(-0.55, 0.35), 0, yaw=chance.uniform(-0.6, 0.6)) for x in columns
    )
    start = Pose(chance.uniform(-0.2, 0.2), 0.1, 0.85)
    scene = Tabletop(
        dict(zip(_BLOCKS, places, strict=True)), bowl, chance.choice(list(_BOWLS)), start
    )
    wanted = chance.choice(list(_BLOCKS))
    poses = list(_poses(chance, start, scene.blocks[wanted], bowl))
    fronts, wrists = [], []
    for pose in poses:
        scene.gripper = pose
        if pose.grip == 1:
            scene.blocks[wanted] = pose
        fronts.append(encoded(_front_view(scene), "JPEG", quality=85))
        wrists.append(encoded(_wrist_view(scene), "JPEG", quality=85))
    actions = map(_action, poses, [*poses[1:], poses[-1]])
    at_the_end = [0] * (len(poses) - 1) + [1]
    instruction = f"put the {wanted} block in the {scene.bowl_colour} bowl"
    return example(
        {
            "episode_metadata/episode_id": name,
            "steps/action": [value for action in actions for value in action],
            "steps/observation/state": [round(float(v), 4) for pose in poses for v in pose],
            "steps/observation/image": fronts,
            "steps/observation/wrist_image": wrists,
            "steps/language_instruction": [instruction] * len(poses),
            "steps/reward": [float(flag) for flag in at_the_end],
            "steps/discount": [1.0] * len(poses),
            "steps/is_first": at_the_end[::-1],
            "steps/is_last": at_the_end,
            "steps/is_terminal": at_the_end,
        }
    )


def _poses(chance: Random, start: Pose, block: Pose, bowl: Pose) -> Iterator[Pose]:
    """Recording starts a few steps before the arm does."""
    lean = chance.uniform(-0.2, 0.2)
    over_bowl = Pose(bowl.x, bowl.y, _CARRYING_HEIGHT, lean, lean / 2, grip=1)
    moves = [
        (block._replace(z=0.55, roll=-lean, pitch=0.15), chance.randint(7, 10)),
        (block, 5),
        (block._replace(grip=1), 2),
        (block._replace(z=_CARRYING_HEIGHT, pitch=-0.1, grip=1), 5),
        (over_bowl, chance.randint(7, 11)),
        (over_bowl._replace(z=0.08, roll=0, pitch=0), 5),
        (Pose(bowl.x, bowl.y, 0.08), 2),
        (Pose(bowl.x, bowl.y, 0.8), 5),
    ]
    yield from [start] * chance.randint(4, 8)
    for goal, steps in moves:
        for step in range(1, steps + 1):
            eased = (1 - math.cos(math.pi * step / steps)) / 2
            yield Pose(*(a + (b - a) * eased for a, b in zip(start, goal, strict=True)))
        start = goal


def _action(pose: Pose, following: Pose) -> list[float]:
    """Six changes of pose, and then whether to close the gripper. It is all 0 at rest."""
    changes = [round(float(b - a), 4) for a, b in zip(pose[:6], following[:6], strict=True)]
    is_closing = following.grip > pose.grip or following.grip == 1
    return [*changes, float(is_closing)]


# The cameras


def _seen_from_front(x: float, y: float, z: float) -> Point:
    width, height = _FRONT_SIZE
    nearness = 1 - 0.14 * y
    return width * (0.5 + 0.43 * x * nearness), height * (0.7 - 0.21 * y - 0.36 * z * nearness)


def _front_view(scene: Tabletop) -> Image.Image:
    image = Image.new("RGB", _FRONT_SIZE, _WALL)
    draw = ImageDraw.Draw(image)
    edges = (-1.15, 1), (1.15, 1), (1.15, -1.5), (-1.15, -1.5)
    draw.polygon([_seen_from_front(x, y, 0) for x, y in edges], _TABLE)
    x, y = _seen_from_front(*scene.bowl[:3])
    colour = _BOWLS[scene.bowl_colour]
    draw.pieslice((x - 16, y - 16, x + 16, y + 6), 0, 180, colour)
    draw.ellipse((x - 16, y - 11, x + 16, y + 1), _shaded(colour, 0.6), colour, 2)
    for name, block in sorted(scene.blocks.items(), key=lambda item: -item[1].y):
        x, y = _seen_from_front(*block[:3])
        draw.rectangle((x - 6, y - 8, x + 6, y + 2), _shaded(_BLOCKS[name], 0.8))
        draw.rectangle((x - 6, y - 12, x + 6, y - 8), _BLOCKS[name])
    _draw_arm(draw, scene.gripper)
    return image


def _draw_arm(draw: ImageDraw.ImageDraw, gripper: Pose) -> None:
    x, y = _seen_from_front(*gripper[:3])
    base, shoulder = _seen_from_front(0, 0.9, 0), _seen_from_front(0, 0.9, 0.55)
    wrist = x + 20 * gripper.roll, y - 26
    elbow = (shoulder[0] + wrist[0]) / 2, min(shoulder[1], wrist[1]) - 14
    draw.line([base, shoulder], _shaded(_ARM, 0.7), 10)
    draw.line([shoulder, elbow, wrist, (x, y - 16)], _ARM, 6, "curve")
    for joint_x, joint_y in shoulder, elbow, wrist:
        draw.ellipse((joint_x - 4, joint_y - 4, joint_x + 4, joint_y + 4), _JOINT)
    gap = 12 - 4 * gripper.grip
    fingers = (x - gap, y - 2), (x - gap, y - 15), (x + gap, y - 15), (x + gap, y - 2)
    draw.line(fingers, _shaded(_ARM, 0.7), 4, "curve")


def _wrist_view(scene: Tabletop) -> Image.Image:
    """Straight down from the gripper, turning with it."""
    image = Image.new("RGB", _WRIST_SIZE, _TABLE)
    draw, camera = ImageDraw.Draw(image), scene.gripper
    width, height = _WRIST_SIZE
    cosine, sine = math.cos(camera.yaw), math.sin(camera.yaw)

    def seen(x: float, y: float, z: float) -> Point:
        scale = 0.62 * width / (0.45 + camera.z - z)
        right, ahead = (x - camera.x) * scale, (y - camera.y) * scale
        return width / 2 + cosine * right + sine * ahead, height / 2 + sine * right - cosine * ahead

    def outline(centre: Pose, radius: float, corners: int) -> list[Point]:
        angles = [centre.yaw + math.tau * (corner + 0.5) / corners for corner in range(corners)]
        return [
            seen(centre.x + radius * math.cos(a), centre.y + radius * math.sin(a), centre.z)
            for a in angles
        ]

    for plank in range(-5, 6):
        draw.line([seen(-3, plank * 0.35, 0), seen(3, plank * 0.35, 0)], _GRAIN, 2)
    colour = _BOWLS[scene.bowl_colour]
    draw.polygon(outline(scene.bowl, _BOWL_RADIUS, 24), colour)
    draw.polygon(outline(scene.bowl, 0.8 * _BOWL_RADIUS, 24), _shaded(colour, 0.6))
    for name, block in sorted(scene.blocks.items(), key=lambda item: item[1].z):
        draw.polygon(outline(block, math.sqrt(2) * _BLOCK_RADIUS, 4), _BLOCKS[name])
    gap = 36 - 13 * camera.grip
    for x in width / 2 - gap, width / 2 + gap:
        draw.rounded_rectangle((x - 6, height / 2 - 12, x + 6, height + 6), 4, _FINGER)
    return image


def _shaded(colour: str, brightness: float) -> tuple[int, ...]:
    return tuple(round(channel * brightness) for channel in ImageColor.getrgb(colour))


# features.json


def _feature(python_class: str, **body: object) -> dict[str, object]:
    return {"pythonClassName": f"tensorflow_datasets.core.features.{python_class}", **body}


def _nested(**features: object) -> dict[str, object]:
    return _feature("features_dict.FeaturesDict", featuresDict={"features": features})


def _tensor(dtype: str, *sizes: int) -> dict[str, object]:
    tensor = {"shape": {"dimensions": list(map(str, sizes))}, "dtype": dtype, "encoding": "none"}
    return _feature("tensor_feature.Tensor", tensor=tensor)


def _camera(width: int, height: int) -> dict[str, object]:
    shape = {"dimensions": [str(height), str(width), "3"]}
    image = {"shape": shape, "dtype": "uint8", "encodingFormat": "jpeg"}
    return _feature("image_feature.Image", image=image)


def _features() -> dict[str, object]:
    text = _feature("text_feature.Text", text={})
    step = _nested(
        observation=_nested(
            image=_camera(*_FRONT_SIZE),
            wrist_image=_camera(*_WRIST_SIZE),
            state=_tensor("float32", 7),
        ),
        action=_tensor("float32", 7),
        language_instruction=text,
        reward=_tensor("float32"),
        discount=_tensor("float32"),
        is_first=_tensor("bool"),
        is_last=_tensor("bool"),
        is_terminal=_tensor("bool"),
    )
    steps = _feature("dataset_feature.Dataset", sequence={"feature": step, "length": "-1"})
    return _nested(steps=steps, episode_metadata=_nested(episode_id=text))
