# The daemon's replicas are one job, and those of `serve` are another. The alerts on `up` expect
# them to be called `stream-lda` and `stream-lda-serve`.
groups:
  - name: stream-lda
    rules:
      # `>= 0` drops the NaN that a process exports until it has a model.
      - record: job:stream_lda_perplexity_to_baseline:max
        expr: max by (job) (stream_lda_heldout_perplexity / stream_lda_unigram_perplexity >= 0)
      - record: job:stream_lda_unknown_word_ratio:max
        expr: max by (job) (stream_lda_unknown_word_ratio >= 0)

      - alert: StreamLdaDown
        expr: absent(up{job="stream-lda"} == 1)
        for: 5m
        labels: { severity: critical, job: stream-lda }
        annotations:
          summary: No stream_lda process answers, so no article gets a vector.
          runbook: docs/deployment.md#streamldadown

      - alert: StreamLdaReplicaDown
        expr: up{job="stream-lda"} == 0 and on (job) max by (job) (up) == 1
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: One process does not answer.
          description: "{{ $labels.instance }} cannot be scraped."
          runbook: docs/deployment.md#streamldareplicadown

      - alert: StreamLdaServiceUnavailable
        expr: min by (job, service) (stream_lda_service_up) == 0
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: Kafka or Redis is down, full or refusing.
          description: "{{ $labels.service }} does not do as asked."
          runbook: docs/deployment.md#streamldaserviceunavailable

      # More than a minute's work is waiting, whatever the newsroom's size.
      - alert: StreamLdaLagging
        expr: |
          sum by (job) (stream_lda_consumer_lag{loop="scorer"})
            / sum by (job) (rate(stream_lda_articles_published_total[5m])) > 60
        for: 10m
        labels: { severity: critical }
        annotations:
          summary: Articles wait too long for their vectors.
          runbook: docs/deployment.md#streamldalagging

      - alert: StreamLdaRecordsSkipped
        expr: sum by (job, loop) (increase(stream_lda_records_skipped_total[1h])) > 0
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: Kafka deleted records before they were read.
          description: The {{ $labels.loop }} missed about {{ $value | humanize }} records.
          runbook: docs/deployment.md#streamldarecordsskipped

      # Ten articles that were first seen, and no push for any.
      - alert: StreamLdaNothingAnnounced
        expr: |
          sum by (job) (increase(stream_lda_article_fates_total{
            fate=~"held|too_old|duplicate|unreadable|not_for_announcing"
          }[2h])) >= 10
            unless sum by (job) (increase(stream_lda_article_fates_total{fate="announced"}[2h])) > 0
        for: 15m
        labels: { severity: critical }
        annotations:
          summary: Articles arrive, and none is announced.
          runbook: docs/deployment.md#streamldanothingannounced

      # A process that has just started may count them before its first scrape, with no increase.
      - alert: StreamLdaArticlesMissed
        expr: |
          sum by (job) (
            increase(stream_lda_articles_missed_total[30m]) > 0
              or stream_lda_articles_missed_total > 0 and time() - process_start_time_seconds < 1800
          )
        for: 1m
        labels: { severity: warning }
        annotations:
          summary: Articles became too old to push while they waited in Kafka.
          description: About {{ $value | humanize }} got no `new` event.
          runbook: docs/deployment.md#streamldaarticlesmissed

      - alert: StreamLdaReleasesLate
        expr: max by (job) (stream_lda_release_delay_seconds) > 60
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: An embargo has ended, and the article is still held.
          description: It has been due for {{ $value | humanizeDuration }}.
          runbook: docs/deployment.md#streamldareleaseslate

      - alert: StreamLdaHoldsDropped
        expr: sum by (job) (increase(stream_lda_article_fates_total{fate="dropped"}[1h])) > 0
        for: 1m
        labels: { severity: warning }
        annotations:
          summary: Held articles were given up, and will not be released.
          runbook: docs/deployment.md#streamldaholdsdropped

      # A busy transactional producer always has some open, but then the count falls now and then.
      - alert: StreamLdaTransactionOpen
        expr: |
          max by (job) (
            min_over_time(stream_lda_records_awaiting_transaction[5m]) > 0
              and resets(stream_lda_records_awaiting_transaction[5m]) == 0
          )
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: An open transaction holds a partition back.
          description: "{{ $value | humanize }} records or more cannot be read yet."
          runbook: docs/deployment.md#streamldatransactionopen

      - alert: StreamLdaNoLearner
        expr: max by (job) (stream_lda_learner_active) == 0
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: No process is learning.
          runbook: docs/deployment.md#streamldanolearner

      # The hold outlasts the ten minutes that an article may wait for its minibatch.
      - alert: StreamLdaModelStale
        expr: |
          time() - stream_lda_model_timestamp_seconds > 3600
            and on (job) sum by (job) (increase(stream_lda_articles_published_total[1h])) > 5
        for: 30m
        labels: { severity: warning }
        annotations:
          summary: Articles arrive, and the model does not change.
          description: "{{ $labels.instance }} has a model {{ $value | humanizeDuration }} old."
          runbook: docs/deployment.md#streamldamodelstale

      - alert: StreamLdaSnapshotsFailing
        expr: sum by (job, store) (increase(stream_lda_snapshot_failures_total[15m])) > 0
        for: 20m
        labels: { severity: warning }
        annotations:
          summary: Snapshots cannot be saved.
          description: Writing to {{ $labels.store }} keeps failing.
          runbook: docs/deployment.md#streamldasnapshotsfailing

      # Hardly better than word frequencies alone, or a quarter worse than in the past week.
      - alert: StreamLdaModelDiverging
        expr: |
          job:stream_lda_perplexity_to_baseline:max > 0.95
            or job:stream_lda_perplexity_to_baseline:max
              > 1.25 * avg_over_time(job:stream_lda_perplexity_to_baseline:max[7d])
        for: 2h
        labels: { severity: warning }
        annotations:
          summary: The topics have stopped explaining new articles.
          description: Held-out perplexity is {{ $value | humanizePercentage }} of the baseline.
          runbook: docs/deployment.md#streamldamodeldiverging

      # Over a tenth of all words, and twice the past week's share.
      - alert: StreamLdaUnknownWordsRising
        expr: |
          job:stream_lda_unknown_word_ratio:max > 0.1
            and job:stream_lda_unknown_word_ratio:max
              > 2 * avg_over_time(job:stream_lda_unknown_word_ratio:max[7d])
        for: 1h
        labels: { severity: warning }
        annotations:
          summary: Arriving words are unknown to the model.
          description: "{{ $value | humanizePercentage }} of words are unknown."
          runbook: docs/deployment.md#streamldaunknownwordsrising

      # Over one record in twenty, and more than a stray few.
      - alert: StreamLdaRejectingArticles
        expr: |
          sum by (job, reason) (increase(stream_lda_articles_rejected_total[1h])) > 3
            > on (job) group_left
              0.05 * sum by (job) (increase(stream_lda_articles_published_total[1h]))
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: Many records are not readable as articles.
          description: About {{ $value | humanize }} in an hour, as {{ $labels.reason }}.
          runbook: docs/deployment.md#streamldarejectingarticles

      # Half a day at a small newsroom; a quarter of an hour on a feed that is busy day and night.
      - alert: StreamLdaFeedSilent
        expr: |
          time() - max by (job) (stream_lda_last_record_timestamp_seconds) > 12 * 3600
            or time() - max by (job) (stream_lda_last_record_timestamp_seconds) > 900
              and min_over_time(
                sum by (job) (increase(stream_lda_articles_published_total[15m]))[1d:15m] offset 12h
              ) > 20
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: No articles are arriving.
          description: The last came {{ $value | humanizeDuration }} ago.
          runbook: docs/deployment.md#streamldafeedsilent

      # `serve` is optional, so this fires only if it has been a target within the last day.
      - alert: StreamLdaServeDown
        expr: |
          count by (job) (last_over_time(up{job="stream-lda-serve"}[1d]))
            unless max by (job) (up) == 1
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: No replica of `serve` answers, so there are no recommendations or pushes.
          runbook: docs/deployment.md#streamldaservedown

      - alert: StreamLdaServeRetrying
        expr: sum by (job, service) (rate(stream_lda_serve_outages_total[3m])) > 0
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: Kafka or Redis is down, full or refusing for `serve`.
          description: Its calls to {{ $labels.service }} keep failing.
          runbook: docs/deployment.md#streamldaserveretrying

      # More than a minute's work is waiting. At five minutes behind, `serve` stops pushing.
      - alert: StreamLdaReadsLagging
        expr: |
          sum by (job) (stream_lda_serve_reads_lag)
            / sum by (job) (rate(stream_lda_serve_reads_total[5m])) > 60
        for: 10m
        labels: { severity: critical }
        annotations:
          summary: Profiles are out of date, and pushes may be waiting.
          runbook: docs/deployment.md#streamldareadslagging

      # More records are discarded than counted, and more than a stray few.
      - alert: StreamLdaReadsDiscarded
        expr: |
          sum by (job, fate) (
            increase(stream_lda_serve_reads_total{fate=~"rejected|unknown_article"}[1h])
          ) > 20
            > on (job) group_left
              sum by (job) (increase(stream_lda_serve_reads_total{fate="counted"}[1h]))
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: Most reads do not reach a profile.
          description: About {{ $value | humanize }} in an hour, as {{ $labels.fate }}.
          runbook: docs/deployment.md#streamldareadsdiscarded
