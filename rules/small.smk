# On a cluster, a job of any stage that is over sooner than it could be queued runs where Snakemake does.

if SMALL_KEYS:

    use rule step as small with:
        wildcard_constraints:
            stage=r"\w+",
            key="|".join(map(re.escape, SMALL_KEYS)),
        localrule: True

    ruleorder: small > segment > features > encode > learn > decide > evaluate
