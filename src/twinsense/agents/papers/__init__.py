"""The two papers' learners: Q-learning, and Yoshida's energy-based actor-critics."""
