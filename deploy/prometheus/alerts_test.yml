# promtool test rules deploy/prometheus/alerts_test.yml
# Each case lists every alert that fires, first at a quiet moment and then at a firing one.
rule_files: [alerts.yml]
evaluation_interval: 1m

tests:
  - name: a restart is quiet, and a daemon that vanishes is not
    interval: 1m
    input_series:
      - { series: 'up{job="stream-lda", instance="a"}', values: 1x9 0x2 1x16 stale }
    promql_expr_test:
      - &quiet
        expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 12m
        exp_samples: []
      - <<: *quiet
        eval_time: 36m
        exp_samples: [{ labels: '{alertname="StreamLdaDown"}', value: 1 }]

  - name: one replica of two stays down
    interval: 1m
    input_series:
      - &up
        series: up{job="stream-lda", instance="a"}
        values: 1x1000
      - series: up{job="stream-lda", instance="b"}
        values: 1x9 0x30
    promql_expr_test:
      - { <<: *quiet, eval_time: 20m }
      - <<: *quiet
        eval_time: 26m
        exp_samples: [{ labels: '{alertname="StreamLdaReplicaDown"}', value: 1 }]

  - name: Redis fails for a moment, and then for good
    interval: 1m
    input_series:
      - *up
      - series: stream_lda_service_up{job="stream-lda", service="redis"}
        values: 1x9 0x2 1x16 0x10
    promql_expr_test:
      - { <<: *quiet, eval_time: 12m }
      - <<: *quiet
        eval_time: 36m
        exp_samples: [{ labels: '{alertname="StreamLdaServiceUnavailable"}', value: 1 }]

  - name: a busy scorer keeps up, and then falls behind
    interval: 1m
    input_series:
      - *up
      - series: stream_lda_articles_published_total{job="stream-lda"}
        values: 0+6000x60
      - series: stream_lda_consumer_lag{job="stream-lda", loop="scorer"}
        values: 500x29 10000+1000x30
    promql_expr_test:
      - { <<: *quiet, eval_time: 29m }
      - <<: *quiet
        eval_time: 41m
        exp_samples: [{ labels: '{alertname="StreamLdaLagging"}', value: 1 }]

  - name: an idle scorer has nothing to read, and then is stuck on two articles
    interval: 1m
    input_series:
      - *up
      - series: stream_lda_articles_published_total{job="stream-lda"}
        values: 7x60
      - series: stream_lda_consumer_lag{job="stream-lda", loop="scorer"}
        values: 0x29 2x30
    promql_expr_test:
      - { <<: *quiet, eval_time: 29m }
      - <<: *quiet
        eval_time: 41m
        exp_samples: [{ labels: '{alertname="StreamLdaLagging"}', value: 1 }]

  - name: retention overtakes the scorer
    interval: 1m
    input_series:
      - *up
      - series: stream_lda_records_skipped_total{job="stream-lda", loop="scorer"}
        values: 0x9 500x20
    promql_expr_test:
      - { <<: *quiet, eval_time: 9m }
      - <<: *quiet
        eval_time: 12m
        exp_samples: [{ labels: '{alertname="StreamLdaRecordsSkipped"}', value: 1 }]

  - name: a standby takes over, and then stops too
    interval: 1m
    input_series:
      - *up
      - series: stream_lda_learner_active{job="stream-lda", instance="a"}
        values: 1x9 0x60
      - series: stream_lda_learner_active{job="stream-lda", instance="b"}
        values: 0x10 1x18 0x30
    promql_expr_test:
      - { <<: *quiet, eval_time: 29m }
      - <<: *quiet
        eval_time: 46m
        exp_samples: [{ labels: '{alertname="StreamLdaNoLearner"}', value: 1 }]

  - name: an old model is fine until articles arrive
    interval: 5m
    input_series:
      - *up
      - series: stream_lda_model_timestamp_seconds{job="stream-lda"}
        values: 0x60
      - series: stream_lda_articles_published_total{job="stream-lda"}
        values: 0x36 2+2x24
    promql_expr_test:
      - { <<: *quiet, eval_time: 3h }
      - <<: *quiet
        eval_time: 4h
        exp_samples: [{ labels: '{alertname="StreamLdaModelStale"}', value: 1 }]

  - name: one snapshot fails, and later all do
    interval: 1m
    input_series:
      - *up
      - series: stream_lda_snapshot_failures_total{job="stream-lda", store="disk"}
        values: 0x4 1x34 2+1x30
    promql_expr_test:
      - { <<: *quiet, eval_time: 19m }
      - { <<: *quiet, eval_time: 30m }
      - <<: *quiet
        eval_time: 61m
        exp_samples: [{ labels: '{alertname="StreamLdaSnapshotsFailing"}', value: 1 }]

  - name: a model no better than the baseline
    interval: 5m
    input_series:
      - *up
      - series: stream_lda_heldout_perplexity{job="stream-lda"}
        values: NaN 4900x60
      - series: stream_lda_unigram_perplexity{job="stream-lda"}
        values: NaN 5000x60
    promql_expr_test:
      - { <<: *quiet, eval_time: 1h }
      - <<: *quiet
        eval_time: 130m
        exp_samples: [{ labels: '{alertname="StreamLdaModelDiverging"}', value: 1 }]

  - name: a stray bad record at a small newsroom, and then many
    interval: 5m
    input_series:
      - *up
      - series: stream_lda_articles_published_total{job="stream-lda"}
        values: 0+1x60
      - series: stream_lda_articles_rejected_total{job="stream-lda", reason="not_json"}
        values: 0x3 1x20 2+1x30
    promql_expr_test:
      - { <<: *quiet, eval_time: 1h }
      - <<: *quiet
        eval_time: 3h
        exp_samples: [{ labels: '{alertname="StreamLdaRejectingArticles"}', value: 1 }]

  - name: an aggregator rejects one in a thousand, and then one in five
    interval: 5m
    input_series:
      - *up
      - series: stream_lda_articles_published_total{job="stream-lda"}
        values: 0+10000x60
      - series: stream_lda_articles_rejected_total{job="stream-lda", reason="not_json"}
        values: 0+10x24 2240+2000x30
    promql_expr_test:
      - { <<: *quiet, eval_time: 2h }
      - <<: *quiet
        eval_time: 3h
        exp_samples: [{ labels: '{alertname="StreamLdaRejectingArticles"}', value: 1 }]

  - name: a feed with many duplicates is pushed, and then its dates go wrong
    interval: 5m
    input_series:
      - *up
      - series: stream_lda_article_fates_total{job="stream-lda", fate="announced"}
        values: 0+1x36 36x60
      - series: stream_lda_article_fates_total{job="stream-lda", fate="duplicate"}
        values: 0+9x36 324x60
      - series: stream_lda_article_fates_total{job="stream-lda", fate="too_old"}
        values: 0x36 1+1x60
    promql_expr_test:
      - { <<: *quiet, eval_time: 3h }
      - <<: *quiet
        eval_time: 5h30m
        exp_samples: [{ labels: '{alertname="StreamLdaNothingAnnounced"}', value: 1 }]

  - name: a night with a few embargoes and many edits is quiet
    interval: 30m
    input_series:
      - series: stream_lda_article_fates_total{job="stream-lda", fate="held"}
        values: 0+1x12
      - series: stream_lda_article_fates_total{job="stream-lda", fate="edited"}
        values: 0+50x12
    promql_expr_test:
      - expr: ALERTS{alertname="StreamLdaNothingAnnounced"}
        eval_time: 5h
        exp_samples: []

  - name: articles are missed in an outage of Redis, and in one of the daemon
    interval: 1m
    input_series:
      - *up
      - series: stream_lda_articles_missed_total{job="stream-lda", instance="a"}
        values: 0x59 31x59 _x90 31x60
      - series: process_start_time_seconds{job="stream-lda", instance="a"}
        values: 0x119 _x90 12600x60
    promql_expr_test:
      - { <<: *quiet, eval_time: 59m }
      - &missed
        <<: *quiet
        eval_time: 63m
        exp_samples: [{ labels: '{alertname="StreamLdaArticlesMissed"}', value: 1 }]
      - { <<: *quiet, eval_time: 110m }
      - { <<: *missed, eval_time: 215m }
      - { <<: *quiet, eval_time: 250m }

  - name: a release waits for a moment, and then for long
    interval: 1m
    input_series:
      - *up
      - series: stream_lda_release_delay_seconds{job="stream-lda"}
        values: 0x9 30 90 0x9 0+60x10
    promql_expr_test:
      - { <<: *quiet, eval_time: 12m }
      - <<: *quiet
        eval_time: 31m
        exp_samples: [{ labels: '{alertname="StreamLdaReleasesLate"}', value: 1 }]

  - name: a held article is dropped
    interval: 1m
    input_series:
      - *up
      - series: stream_lda_article_fates_total{job="stream-lda", fate="dropped"}
        values: 0x9 1x10
    promql_expr_test:
      - { <<: *quiet, eval_time: 9m }
      - <<: *quiet
        eval_time: 13m
        exp_samples: [{ labels: '{alertname="StreamLdaHoldsDropped"}', value: 1 }]

  - name: a producer's transactions come and go, and then one stays open
    interval: 1m
    input_series:
      - *up
      - series: stream_lda_records_awaiting_transaction{job="stream-lda"}
        values: 5 9 2 7 3 8 1 6 4 9 2 5 3 3+4x10
    promql_expr_test:
      - { <<: *quiet, eval_time: 12m }
      - <<: *quiet
        eval_time: 20m
        exp_samples: [{ labels: '{alertname="StreamLdaTransactionOpen"}', value: 1 }]

  - name: one replica of serve is enough, and then the other vanishes
    interval: 1m
    input_series:
      - *up
      - series: up{job="stream-lda-serve", instance="a"}
        values: 1x4 0x40
      - series: up{job="stream-lda-serve", instance="b"}
        values: 1x19 stale
    promql_expr_test:
      - { <<: *quiet, eval_time: 19m }
      - <<: *quiet
        eval_time: 27m
        exp_samples: [{ labels: '{alertname="StreamLdaServeDown"}', value: 1 }]

  - name: serve retries for a moment, and then keeps retrying
    interval: 1m
    input_series:
      - *up
      - series: stream_lda_serve_outages_total{job="stream-lda-serve", service="kafka"}
        values: 1x9 20x9 50+30x15
    promql_expr_test:
      - { <<: *quiet, eval_time: 16m }
      - <<: *quiet
        eval_time: 27m
        exp_samples: [{ labels: '{alertname="StreamLdaServeRetrying"}', value: 1 }]

  - name: serve keeps up with the reads, and then stops consuming
    interval: 1m
    input_series:
      - *up
      - series: stream_lda_serve_reads_total{job="stream-lda-serve", fate="counted"}
        values: 0+6000x29 174000x30
      - series: stream_lda_serve_reads_lag{job="stream-lda-serve"}
        values: 500x29 6000+6000x30
    promql_expr_test:
      - { <<: *quiet, eval_time: 29m }
      - <<: *quiet
        eval_time: 43m
        exp_samples: [{ labels: '{alertname="StreamLdaReadsLagging"}', value: 1 }]

  - name: some reads are of other pages, and then the site's ids stop matching
    interval: 1m
    input_series:
      - *up
      - series: stream_lda_serve_reads_total{job="stream-lda-serve", fate="counted"}
        values: 0+100x59 5900x90
      - series: stream_lda_serve_reads_total{job="stream-lda-serve", fate="unknown_article"}
        values: 0+30x59 1900+130x90
    promql_expr_test:
      - { <<: *quiet, eval_time: 59m }
      - <<: *quiet
        eval_time: 110m
        exp_samples: [{ labels: '{alertname="StreamLdaReadsDiscarded"}', value: 1 }]
