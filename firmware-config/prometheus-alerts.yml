# Example alert rules for the metrics of `facelatch monitor`. Name this file under `rule_files`.
groups:
  - name: facelatch
    rules:
      - alert: DoorDown
        expr: facelatch_up == 0 or up{job="facelatch"} == 0
        for: 1m
        annotations: {summary: "The door at {{ $labels.instance }} does not answer."}
      - alert: DoorFault
        expr: facelatch_fault == 1
        for: 2m
        annotations: {summary: "{{ $labels.instance }} has the fault {{ $labels.reason }}."}
      - alert: DoorAlarm
        expr: facelatch_alarm == 1
        annotations: {summary: "{{ $labels.instance }} has the alarm {{ $labels.alarm }}."}
      - alert: DoorNotInNormalMode
        expr: facelatch_door_mode{mode!="normal"} == 1
        for: 4h
        annotations: {summary: "{{ $labels.instance }} is still in {{ $labels.mode }}."}
      - alert: DoorClockWrong
        expr: facelatch_clock_trusted == 0 or abs(facelatch_clock_seconds - timestamp(facelatch_clock_seconds)) > 120
        for: 5m
        annotations: {summary: "The clock of {{ $labels.instance }} is wrong or in doubt."}
      - alert: DoorBackupStale
        expr: facelatch_warning{warning="backup"} == 1
        for: 1h
        annotations: {summary: "{{ $labels.instance }} has no recent backup."}
      - alert: DoorOutOfStep
        expr: facelatch_site_lag_seconds > 300
        annotations: {summary: "Removals have not reached {{ $labels.instance }} for five minutes."}
      - alert: ManyFacesRefused
        expr: increase(facelatch_decisions_total{reason="no_match"}[15m]) > 20
        annotations: {summary: "{{ $labels.instance }} refuses many faces."}
      - alert: SlowDecisions
        expr: histogram_quantile(0.9, rate(facelatch_frame_seconds_bucket[15m])) > 0.5
        annotations: {summary: "{{ $labels.instance }} is slow to answer."}
