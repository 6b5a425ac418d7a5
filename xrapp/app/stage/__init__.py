"""The slow side of a stage: calibration, searches and alignment. Results reach the World as commands."""
