# Recode features with what the training images show: centres, codebooks, fuzzy sets.


use rule step as encode with:
    wildcard_constraints:
        stage="encode",
