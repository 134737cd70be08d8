"""For `ablation.py`: each constant, a value that takes it out, and the trials it can affect."""

from math import inf

TOPICS = ["20newsgroups", "bbc", "allsides", "reuters21578", "slow feed", "baskets"]
LONG = ["20newsgroups", "bbc", "long stream", "reuters21578"]
SUBJECTS = ["allsides", "reuters21578", "baskets", "new subject"]
RELEARNING = ["20newsgroups", "bbc", "reuters21578", "slow feed"]

ABLATIONS = [
    ("HORIZON", 2800, LONG),
    ("HORIZON", 1e9, LONG),
    ("DRIFT_POWER", 0, LONG),
    ("SHORTEST_HORIZON", 1, LONG),
    ("CLUSTERED_ARTICLES", 512, TOPICS),
    ("SVD_ITERATIONS", 0, TOPICS),
    ("SVD_ITERATIONS", 2, TOPICS),
    ("SVD_DIMENSIONS", 30, TOPICS),
    ("SWEEPS", 1, TOPICS),
    ("STEP_ARTICLES", 2048, TOPICS),
    ("TOPIC_USAGE_ARTICLES", inf, TOPICS),
    ("ALPHA_SUM", 10, TOPICS),
    ("MAX_MEAN_ALPHA", inf, ["five topics"]),
    ("ALPHA_SHARE_IN_VECTORS", 1, [*TOPICS[:2], "reuters21578", "headlines", "five topics"]),
    ("ETA", 0.0004, TOPICS),
    ("WORD_STATISTICS_ARTICLES", 2048, SUBJECTS),
    ("REVIEW_SHARE", 0, ["slow feed", "new subject"]),
    ("BURSTY_WORDS", 1024, SUBJECTS),
    ("CANDIDATE_ARTICLES", 2048, SUBJECTS),
    ("CANDIDATE_SMOOTHING", 0.01, SUBJECTS),
    ("CANDIDATE_ROUNDS", 1, SUBJECTS),
    ("MEMBER_WEIGHT", 0.01, SUBJECTS),
    ("REPLACEMENT_MARGIN", 0, SUBJECTS),
    ("YOUNG_TOPIC_ARTICLES", 0, SUBJECTS),
    ("CANDIDATE_LENGTH", 1e9, SUBJECTS),
    ("TAKEN_BACK", 0, SUBJECTS),
    ("HELD_SHARE", 2, SUBJECTS),
    ("SEED_DENSITY", 1e-6, ["seeds"]),
    ("SEED_ARTICLES", 0, ["seeds"]),
    ("LENGTH_POWER", 0, TOPICS),
    ("BUSY_POWER", 0, TOPICS),
    ("ALPHA_POWER", 1, TOPICS),
    ("SHORT_ARTICLE_WORDS", 0, ["baskets"]),
    ("PREDICTION_ETA_SHARE", 1, TOPICS),
    ("BURST_SURPRISE", 0, SUBJECTS),
    ("DISTINCT_GAIN", 0, SUBJECTS),
    ("SUBJECT_ARTICLES", 0, SUBJECTS),
    ("SUBJECT_GAIN", 0, SUBJECTS),
    ("OVERALL_GAIN", 0, SUBJECTS),
    ("PAST_ARTICLES", 0, SUBJECTS),
    ("RELEARNED_PER_ARTICLE", 2, RELEARNING),
    ("RELEARNED_HORIZONS", inf, RELEARNING),
    ("MOST_PASSES", 1, RELEARNING),
    ("RELEARNING_ETA_SHARE", 1, RELEARNING),
    ("SCARCE_ARTICLES", 0, RELEARNING),
    ("SPLIT_MARGIN", 1e9, RELEARNING),
    ("SPLIT_GAIN", 0, RELEARNING),
]
