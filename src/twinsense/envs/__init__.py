"""Compiled environments. Importing this registers them with Gymnasium."""

import gymnasium as gym

for name, entry_point, time_limit, threshold in [
    ("Maze-v0", "maze:Maze", 800, None),
    ("MazeBits-v0", "maze:MazeBits", 800, -20.0),
    ("SwingUp-v0", "swing_up:SwingUp", 500, None),
    ("Acrobot-v1", "acrobot:Acrobot", 500, -100.0),
    ("CartPole-v1", "cart_pole:CartPole", 500, 475.0),
    ("MountainCar-v0", "mountain_car:MountainCar", 200, -110.0),
    ("KeyMatch-v0", "key_match:KeyMatch", None, None),
]:
    gym.register(
        f"twinsense/{name}",
        f"{__name__}.{entry_point}",
        max_episode_steps=time_limit,
        reward_threshold=threshold,
    )
