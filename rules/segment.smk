# Cut each image into regions.


use rule step as segment with:
    wildcard_constraints:
        stage="segment",
