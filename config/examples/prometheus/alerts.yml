# Alert rules for Prometheus, which is to scrape metrics.listen as the job "synsift".
# Name this file under rule_files in prometheus.yml.
groups:
  - name: synsift
    rules:
      - alert: SynsiftDown
        expr: up{job="synsift"} == 0
        for: 5m
        labels: {severity: critical}
        annotations: {summary: "Synsift on {{ $labels.instance }} does not answer, so mail may be queueing."}
      - alert: SynsiftDefersMail
        expr: increase(synsift_messages_total{outcome="deferred"}[15m]) > 10
        for: 15m
        labels: {severity: warning}
        annotations: {summary: "Mail is being deferred. Run synsift status."}
      - alert: SynsiftHasNoModel
        expr: synsift_model_usable == 0
        for: 15m
        labels: {severity: warning}
        annotations: {summary: "No model is in use. Run synsift status."}
      - alert: SynsiftLeavesMailUnscanned
        expr: increase(synsift_verdicts_total{verdict="unscanned"}[1h]) > 10
        labels: {severity: warning}
        annotations: {summary: "Mail is passing unscanned. The log says why."}
      - alert: SynsiftWorseThanPromised
        expr: synsift_worse_than_promised == 1
        for: 1h
        labels: {severity: warning}
        annotations: {summary: "More errors ({{ $labels.kind }}) than promised. Run synsift report --since 7d."}
      - alert: SynsiftRebuildsDoNotLand
        expr: sum without (outcome) (synsift_last_rebuild{outcome=~"refused|failed"}) == 1
        for: 6h
        labels: {severity: warning}
        annotations: {summary: "Rebuilds are refused or fail, so lessons do not reach the model. Run synsift status."}
      - alert: SynsiftModelIsOld
        expr: synsift_model_age_seconds > 30 * 86400
        labels: {severity: info}
        annotations: {summary: "The model is over 30 days old. Is teaching broken, or a rollback forgotten?"}
