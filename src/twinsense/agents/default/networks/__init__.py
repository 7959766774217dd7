"""The learner for actions with a continuous part: an actor that climbs its critics' slope."""
