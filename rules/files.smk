# The file that each rule writes. docs/workflow.md says what each one holds.

FETCH = "<results>/cache/fetch/{dataset}.npz"
SPLIT = "<results>/cache/split/{dataset}/{repeat}.npz"
MEMBER = "<results>/cache/member/{dataset}/{pool}/{repeat}/{member}.npz"
POOL = "<results>/cache/pool/{dataset}/{pool}/{repeat}.npz"
ORACLE = "<results>/cache/oracle/{dataset}/{pool}/{repeat}.npz"
PROBABILITIES = "<results>/cache/probabilities/{dataset}/{pool}/{repeat}.npz"
COSTS = "<results>/cache/costs/{dataset}/{pool}/{repeat}.npz"
DIVERSITY = "<results>/cache/diversity/{dataset}/{pool}/{repeat}.npz"
CORRELATE = "<results>/cache/correlate/{dataset}/{pool}/{repeat}.npz"
STUDY = "<results>/cache/study/{study}/{dataset}/{pool}/{repeat}.npz"
COMPLEXITY = "<results>/cache/complexity/{dataset}/{repeat}.npz"
SELECT = "<results>/cache/select/{dataset}/{pool}/{repeat}/{search}/{objective}.npz"
EVALUATE = "<results>/cache/evaluate/{dataset}/{pool}/{repeat}.npz"
DYNAMIC = "<results>/cache/dynamic/{dataset}/{pool}/{repeat}.npz"
BASELINE = "<results>/cache/baseline/{dataset}/{repeat}/{baseline}.npz"
EXPORT = "<results>/cache/export/{dataset}.npz"
TABLES = "<results>/cache/tables.npz"
REPORT = "<results>/cache/report.npz"


wildcard_constraints:
    study="[^/]+",
    dataset="[^/]+",
    pool="[^/]+",
    member="[^/]+",
    baseline="[^/]+",
    search="[^/]+",
    objective="[^/]+",
    repeat=r"0|[1-9][0-9]*",
