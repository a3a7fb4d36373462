"""Groups: the photos of one camera, site or the like, which no split may cut through."""

from scipy.cluster.hierarchy import DisjointSet

from tagloom.dataset.collection import Collection
from tagloom.errors import TagloomError, some


def joined_groups(collection: Collection) -> dict[str, str]:
    """Return each labelled image's group, if there are any. Groups that share a copy or a burst become one."""
    if not collection.groups:
        return {}
    ids = collection.manifest.ids
    sides = {(collection.groups.get(ids[path]), side) for path, side in collection.sides.items()}
    if cut := sorted(
        group for group, side in sides if group and side == "test" and (group, "train") in sides
    ):
        raise TagloomError(f"The split column puts these groups in both train and test: {some(cut)}.")

    bursts = {ids[path]: collection.burst_of(ids[path]) for path in collection.labels.images}
    joined = DisjointSet([*bursts.values(), *collection.groups.values()])
    for image in bursts.keys() & collection.groups.keys():
        joined.merge(bursts[image], collection.groups[image])
    first = {member: min(members) for members in joined.subsets() for member in members}
    return {image: first[burst] for image, burst in bursts.items()}
