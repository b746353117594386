"""The screen on which an essay is calibrated, reviewed, rated or adjudicated."""
