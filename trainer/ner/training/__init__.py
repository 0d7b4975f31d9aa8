"""Fine-tuning: the plan, the task and validation."""
