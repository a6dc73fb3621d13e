"""What everything else stands on: members' outputs, metrics, kernels, seeds and limits."""
