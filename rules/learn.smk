# Learn from the labels.


use rule step as learn with:
    wildcard_constraints:
        stage="learn",
