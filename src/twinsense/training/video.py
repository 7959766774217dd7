"""An episode of an agent's most likely actions, as an animated GIF."""

import io
from pathlib import Path
from typing import Any

import gymnasium as gym
from PIL import Image

from twinsense.agents.agent import Agent
from twinsense.errors import TwinsenseError, missing_extra
from twinsense.storage import write_atomically
from twinsense.training.course import Course, Limits
from twinsense.training.drivers import driver_for
from twinsense.training.ownership import SIGNATURE, is_our_picture, refuse_foreign
from twinsense.training.trial import Trial

MOST_FRAMES = 1000


def record(agent: Agent, trial: Trial, path: Path, seed: int) -> int:
    """Film one episode, or its first 1,000 steps. Returns the number of frames."""
    if path.suffix.lower() != ".gif":
        raise TwinsenseError(f"a video is a GIF, so its name must end in .gif, unlike {path}")
    refuse_foreign([path], is_our_picture)
    with trial.make_env() as env:
        if "rgb_array" not in env.metadata.get("render_modes", ()):
            raise TwinsenseError(f"{trial.task} draws no pictures; leave out --video")
    frames: list[Image.Image] = []

    def film(observation: Any) -> Any:
        picture: Any = env.render()
        frames.append(Image.fromarray(picture).quantize(method=Image.Quantize.FASTOCTREE))
        return observation

    with trial.make_env(render_mode="rgb_array") as env:
        filmed: Any = gym.wrappers.TransformObservation(env, film, None)
        try:
            Course(driver_for(agent, filmed, seed, learning=False), Limits(MOST_FRAMES, 1)).finish()
        except gym.error.DependencyNotInstalled:
            raise missing_extra(f"drawing {trial.task}", "render") from None
    content, milliseconds = io.BytesIO(), max(1000 / env.metadata.get("render_fps", 30), 20)
    frames[0].save(
        content,
        "GIF",
        save_all=True,
        append_images=frames[1:],
        duration=milliseconds,
        loop=0,
        comment=SIGNATURE,
    )
    write_atomically(path, content.getvalue())
    return len(frames)
