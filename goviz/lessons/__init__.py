"""The paper, taught from recorded runs: which runs there are, how they are made, and what they show."""
