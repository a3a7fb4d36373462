# Describe each image or region by numbers.


use rule step as features with:
    wildcard_constraints:
        stage="features",
