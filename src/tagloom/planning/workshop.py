"""Which shard holds which image, across the methods and splits of a run."""

from pathlib import Path

from tagloom.planning.jobs import Plan


class Workshop:
    """What the wirings of one run share: the plan, the files, and which shard holds which image."""

    def __init__(self, plan: Plan, files: dict[str, Path], cores: int, scripts: str) -> None:
        self.plan, self.files, self.cores, self.scripts = plan, files, cores, scripts
        self._homes: dict[str, dict[str, Path]] = {}

    def homes(self, stage: str, key: str) -> dict[str, Path]:
        """Map images to one step's shards, starting from those that earlier runs left."""
        if key not in self._homes:
            homes = self._homes[key] = {}
            for file in sorted((self.plan.out / self.plan.cache / stage / key).glob("*.npz")):
                path = self.plan.path(stage, f"{key}/{file.stem}")
                if file.stem != "fit" and (shard := self.plan.open(path)) and "images" in shard:
                    homes |= dict.fromkeys([*shard.get("images"), *shard.get("skipped")], path)
        return self._homes[key]
