# promtool test rules deploy/prometheus/alerts_over_days_test.yml
# As alerts_test.yml, for the cases that span days. Their rules are evaluated less often.
rule_files: [alerts.yml]
evaluation_interval: 5m

tests:
  - name: a good model gets much worse
    interval: 5m
    input_series:
      - &up
        series: up{job="stream-lda", instance="a"}
        values: 1x1000
      - series: stream_lda_heldout_perplexity{job="stream-lda"}
        values: NaN 2500x287 4000x40
      - series: stream_lda_unigram_perplexity{job="stream-lda"}
        values: NaN 5000x400
    promql_expr_test:
      - &quiet
        expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 24h
        exp_samples: []
      - <<: *quiet
        eval_time: 27h
        exp_samples: [{ labels: '{alertname="StreamLdaModelDiverging"}', value: 1 }]

  - name: a steady share of unknown words, and then a jump
    interval: 5m
    input_series:
      - *up
      - series: stream_lda_unknown_word_ratio{job="stream-lda"}
        values: NaN 0.12x143 0.4x30
    promql_expr_test:
      - { <<: *quiet, eval_time: 12h }
      - <<: *quiet
        eval_time: 14h
        exp_samples: [{ labels: '{alertname="StreamLdaUnknownWordsRising"}', value: 1 }]

  - name: a small newsroom sleeps, and then does not wake
    interval: 5m
    input_series:
      - *up
      - series: stream_lda_articles_published_total{job="stream-lda"}
        values: 0+1x288 288x200
      - series: stream_lda_last_record_timestamp_seconds{job="stream-lda"}
        values: 0+300x288 86400x200
    promql_expr_test:
      - { <<: *quiet, eval_time: 32h }
      - <<: *quiet
        eval_time: 37h
        exp_samples: [{ labels: '{alertname="StreamLdaFeedSilent"}', value: 1 }]

  - name: a busy feed stops
    interval: 5m
    input_series:
      - *up
      - series: stream_lda_articles_published_total{job="stream-lda"}
        values: 0+100x480 48000x20
      - series: stream_lda_last_record_timestamp_seconds{job="stream-lda"}
        values: 0+300x480 144000x20
    promql_expr_test:
      - { <<: *quiet, eval_time: 40h10m }
      - <<: *quiet
        eval_time: 40h25m
        exp_samples: [{ labels: '{alertname="StreamLdaFeedSilent"}', value: 1 }]
