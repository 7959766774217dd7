"""The learner for switches, choices and levels: sums of tables over single sensors and pairs."""
