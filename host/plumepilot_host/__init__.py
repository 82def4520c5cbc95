"""The host toolkit: simulators, trainers, evaluation, the robot emulator, reports and the command line."""
