"""Running a model: stage 1, tracking, stage 2, and the `Pipeline` that chains them."""
