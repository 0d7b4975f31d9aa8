"""What workers do, as plain functions that need no Beam. `stages` chains them into jobs."""
