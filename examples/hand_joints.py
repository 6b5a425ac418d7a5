import xrapp

with xrapp.run(command_line=True) as run:
    for state in run:
        print(state.time, run.joints("right").positions[10])  # Of (26, 3), the index finger's tip.
