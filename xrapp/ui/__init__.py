"""What a run shows and is controlled by: the window, the headset's menu, panels and pictures."""
