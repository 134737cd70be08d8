"""The model's tuning constants, each with what it is worth.

A figure is the effect of giving that one constant the stated value, as a mean of three or more
seeds. `python -m benchmarks.ablation` measures it, and its docstring has the method. Lower
perplexity is better; NPMI, neighbours and steadiness are better higher, and the share of a new or
seeded subject is the part of its articles that its topic holds.

Code reads these as `constants.NAME` when it needs them, so that the benchmark can change them.
"""

# The start: clusters of the first articles

CLUSTERED_ARTICLES = 2048
"""The most articles that are clustered. 512: perplexity +1% to +6%, NPMI down by up to .05."""
SVD_DIMENSIONS = 100
"""The singular vectors in which articles are compared. 30: perplexity up to +2%, NPMI -.02."""
SVD_ITERATIONS = 7
"""Of subspace iteration. 0, which gives random clusters: perplexity +3% to +27%, NPMI -.03 to
-.15. 2: perplexity +0.6% on a slow feed."""
LENGTH_POWER = 0.2
"""Long articles lie further out, as they weigh more in the likelihood. 0: NPMI -.013 on
20newsgroups, steadiness -.02 on allsides."""

# The update

SWEEPS = 3
"""Passes of CVB0 over an article. 1: perplexity +1% to +13%, neighbours down by up to .07."""
STEP_ARTICLES = 256
"""The articles in one step within a minibatch. 2,048: perplexity +2% to +3.5%."""
HORIZON = 10_000.0
"""The forgetting horizon in articles, while word frequencies hold still. No horizon: perplexity
+3% on all of allsides. 2,500: +3% on 20newsgroups."""
DRIFT_POWER = 0.6
"""It is divided by the words' drift to this power. 0: perplexity +3% on all of allsides."""
SHORTEST_HORIZON = 2800.0
"""However fast they drift. 1: steadiness -.003 on all of allsides."""
BUSY_POWER = 0.35
"""A topic forgets in proportion to its relative use to this power. 0: perplexity +1% on
reuters21578, and a topic whose subject pauses is lost."""
TOPIC_USAGE_ARTICLES = 512
"""The articles over which each topic's use is averaged. The whole horizon: NPMI -.005."""

# Relearning. These figures are from single runs of the judge, as the design took shape.

RELEARNED_PER_ARTICLE = 5
"""2: perplexity +1% on a slow feed. 10 gains 0.4%."""
MOST_PASSES = 3
"""Over the reservoir at one time, which bounds the pause. A third gains under 0.5%."""
RELEARNED_HORIZONS = 2
"""No more forgetting horizons of articles are relearned. No limit: steadiness -.010."""
RELEARNING_ETA_SHARE = 0.5
"""The part of eta under which articles are learned again. 1: perplexity +1.3% on 20newsgroups."""
SCARCE_ARTICLES = 25
"""With no more for each topic, an article's own counts are left out in full, under all of eta. 0:
perplexity +2% on 2,500 articles. Always: +2% on 20newsgroups."""
SETTLING_ARTICLES = 4096
"""Until a model has learned so many, its topics are pulled towards clusters, and splits are free of
the replacement budget. 8,192: perplexity -1% on 20newsgroups, steadiness -.017 on reuters21578."""
CLUSTER_SHARE = 0.35
"""How far a topic is pulled towards its cluster. 0: perplexity +1% to +2% on a slow feed, and NMI
-.06 on a sorted one. 0.7: no better, and half as many replacements again."""
SPLIT_MARGIN = 0.6
"""The part of a merge's cost that a split must gain. No splits: NPMI -.01 on a slow feed."""
SPLIT_GAIN = 0.2
"""What it must gain besides, for each article of an average topic, if those are a small sample. 0:
over five times the splits on 20newsgroups, and perplexity +3%."""
LEAST_SPLIT_GAIN, LEAST_SPLIT_DISTANCE = 1.0, 0.25
"""An article's worth, and the squared distance between the halves, where an article has length 1.
With less, a model that has more topics than subjects would split and merge its twins for ever."""

# The automatic priors

ALPHA_SUM = 2.0
"""The sum of alpha over the topics. 10: perplexity +1%, neighbours down by up to .014."""
MAX_MEAN_ALPHA = 0.1
"""Lowers that sum for fewer than 20 topics. No limit: perplexity +2% on headlines in 5 topics."""
ALPHA_POWER = 1.7
"""Alpha follows the share of articles that use a topic to this power. 1: NPMI down by up to .02."""
ALPHA_SHARE_IN_VECTORS = 0.2
"""All of alpha would blur the vector of a short article. 1: neighbours -.01 on headlines."""
SHORT_ARTICLE_WORDS = 20
"""Up to this mean length, the sum of alpha is fitted. 0: perplexity +9% on baskets."""
ETA = 0.004
"""Eta is this times the root of a word's share of all words. A tenth of it: perplexity up to
+3.6%. The same eta for all words: neighbours -.024 on 20newsgroups."""
PREDICTION_ETA_SHARE = 0.025
"""The part of that eta under which words are predicted. 1: perplexity +1% to +17%."""

# Finding new subjects

WORD_STATISTICS_ARTICLES = 16_384
"""The articles over which a word's usual frequency is averaged. 2,048: steadiness -.009."""
PAST_ARTICLES = 1024
"""The period at which the topics' word frequencies are sampled, to judge a subject by those from
before it. 0: in small minibatches its topic takes .008 more of other articles."""
REVIEW_SHARE = 1 / 8
"""The share of the recent articles that must be new before they are searched again. 0: nearly
twice the CPU time on a slow feed."""
BURST_SURPRISE = 20.0
"""In nats. If no word is this surprising, the search stops at once. It changes no result, and only
saves the search's time on a steady feed."""
BURSTY_WORDS = 64
"""The most surprising words, whose articles are examined. 1,024: steadiness -.011 on allsides."""
CANDIDATE_ARTICLES = 512
"""The most articles that are examined. 2,048: steadiness -.009 on allsides."""
CANDIDATE_LENGTH = 1.5
"""The most that one of them weighs, in average articles. No limit: a new subject's share -.012."""
CANDIDATE_SMOOTHING = 3.0
"""Articles' worth of the model's predictions in a candidate. 0.01: a new subject's share -.055."""
CANDIDATE_ROUNDS = 5
"""Of EM. 1: a new subject's share -.024, and most replacements on real news are missed."""
MEMBER_WEIGHT = 0.14
"""An article of which a candidate explains less adds nothing to it. 0.01: steadiness -.009."""
DISTINCT_GAIN = 0.7
"""The share of a candidate's gain that must come from articles that no better one has. 0: a new
subject is split over eight topics, and its share is -.23."""

# Giving a subject a topic

SUBJECT_ARTICLES = 20
"""The fewest articles. 0: steadiness -.003 on reuters21578, with a third more replacements."""
SUBJECT_GAIN = 0.75
"""The least gain, in nats for each of its own words. 0: steadiness -.048 on allsides."""
OVERALL_GAIN = 0.01
"""The least gain, in nats for each word of all recent articles. 0: steadiness -.008."""
HELD_SHARE = 0.5
"""A subject has a topic already if one holds this share of it. No such test: a quarter more
replacements on reuters21578."""
YOUNG_TOPIC_ARTICLES = 6144
"""For this long, half of that share is enough for a new topic. 0: in small minibatches a new
subject gets a second topic more often, and its share is -.027."""
TAKEN_BACK = 1.0
"""The part of what other topics have learned of a new subject that they give up. 0: in small
minibatches its share is -.010."""

# Seeded topics

SEED_ARTICLES = 3.0
"""A seeded topic is started afresh until it has had this many articles. 0, which never starts it:
the share of a subject that is seeded later is -.10."""
SEED_DENSITY = 0.02
"""The share of seed words at which an article counts in full. Any seed word: that share is -.07."""

# Promises and guards. Ordinary corpora do not show them; tests in tests/model do.

FIRST_ARTICLES = 50
"""The most articles that the daemon waits for before its first model."""
ARTICLES_PER_TOPIC = 5
"""The articles for good first topics."""
MEANING_DAYS = 90
"""How far back a topic's meaning is compared. By default, vectors last for 35 days, and a read
counts for 1% after 90."""
WORDS_LOST = 8
"""A topic that has lost so many of its first ten words has become something else."""
DEFINED_SHARE = 0.9
"""The share of a named topic's articles that must have one of its defining words."""
MIN_HORIZON_DAYS = 3.5
"""The forgetting horizon covers at least this long, so that a busy feed keeps its topics."""
REPLACEMENT_MARGIN = 2.0
"""A new topic must gain this many times what the old one is worth, or with few topics a small
subject would displace a large one."""
REPLACED_PER_HORIZON, REPLACED_AT_ONCE = 0.3, 0.08
"""The largest share of the topics that is replaced in one forgetting horizon, and in one review."""
MIN_TOPIC_MASS = 0.1
"""As a share of the mean. An empty seeded topic would otherwise be its prior, and fit any text."""
MIN_VARIATIONAL_ETA = 0.1
"""Under a smaller eta, exp(digamma(eta)) is below rounding error, and no new word is learned."""
LINEAR_COUNT = 9
"""Past this, a word's count in one article grows by its logarithm, so no word drowns an article."""
LONGEST_ARTICLE = 25
"""The most that one article weighs, in average articles, so that none takes over a topic."""
