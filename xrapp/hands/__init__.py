"""The hand, its OVR form, hinges, gestures and its mesh."""
