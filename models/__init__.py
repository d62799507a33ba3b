"""The networks: their arithmetic, training, calibration and files."""
