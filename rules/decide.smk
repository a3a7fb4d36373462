# Prune and vote; turn scores into probabilities, ranks and kept tags.


use rule step as decide with:
    wildcard_constraints:
        stage="decide",
