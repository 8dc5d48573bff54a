# A history database under its first schema, and what it answered. Never edit this file: add one for a new schema.
revision: '0001'
tables:
  actions:
  - namespace_id: 2
    name: acknowledge-9
    at: 1803891600
    cronjob_id: 2
    receipt: feed-30064380
    slot: 1803862800
    body: !!binary |
      AYMHKlJVp2sJcgosbTsiJIDC4BoQWOQhZ1JYnkpEFCzG4ILFElGwFMNzNzS8EJWbCzDeIVkYHG1A
      kTSgSl1jAwMzE2MLA6VaAA==
  cronjobs:
  - {namespace_id: 1, name: plain-14-a, team: a, uid: 3ef90ae7-462f-4c52-b9a0-17857add4528, schedule: '* * * * *', time_zone: UTC,
    lock: plain-14, lease: faults-4ddaa9/runreceipt-lock-plain-14, latest_slot: 1798213560, successes_dropped_until: 0, all_dropped_until: 0}
  - {namespace_id: 2, name: feed, team: a, uid: uid-feed, schedule: 0 * * * *, time_zone: UTC, lock: '', lease: '', latest_slot: 1803888000,
    successes_dropped_until: 0, all_dropped_until: 0}
  incidents:
  - destination: ops
    key: news/feed/Failing
    body: !!binary |
      AV2VwQrCMBBEf2WOelCLFdT+gf+QS4NbFGUjJhKlP9/ZpCJ4CyRhJzvZNyOZWZ9cidD+EyE8ROmG
      tf9qeg7Ncd/73da3fVMmO9U/LzluBg5lB0sl3sAi03Auljzmw9kG95QwlMxaOy2txq8qvlVBRHDf
      KZME6SLI9F8QU3h+Oqe3l2c+3DG7HCFv5ixBYNWxUpgUU1Z5M4sgRyc=
  logs:
  - namespace_id: 2
    job_uid: uid-feed-30064380
    pod: p
    container: work
    restart: 0
    at: 1803862800
    has_text: true
    body: !!binary |
      AYNZU4CmHVrAJyLKCmNwWWGIKCsQxhsD4xSYHYBKk/Lzc2PylGoB
  namespaces:
  - {uid: uid-faults, name: faults, gone_at: null}
  - {uid: uid-news, name: news, gone_at: null}
  outbox:
  - destination: ops
    created_at: 1803859260
    body: !!binary |
      ATWVQQqDMBRErzK4qgvboIW23sA7ZGMwUmiJ0KREEe/u/ER3IQlkyPx5s5LF3Hyq16M399o0vUp5
      DXmSbfS3kVFrIV1DV3CJtJGLktfMNEgcu4AxNdFVu/SByHRpSBecdAGDz3Pt2A8Ib4tIVy18mH5L
      q93nb0j9Lw7vPOzM9mS85XVUDiJFlGWKHCKKbQc=
  receipts:
  - cronjob_id: 1
    name: plain-14-a-29970226
    first_slot: 1798213560
    last_slot: 1798213560
    manual: false
    kind: 1
    phase: Succeeded
    lease: faults-4ddaa9/runreceipt-lock-plain-14
    ended_at: 1798213600
    superseded: null
    body: !!binary |
      Ab2XPU/DMBCG/0pmxCHbsRObuUsHFoSE1M0hjqiKWiDtwND/Tj7sxPFHEwRl6lCf7Xtz97y+IMIa
      39ruAVOQQITIESGZQ7VKnt6O9TK2jbtFYGYtcLCWqkogqXKgGamAvjAChZAIcM5ZLsuSMsKtdgjf
      exkNM8AECHvC7J5mDg0r1ZPhIhEje3iUdNblep1Fzpv/Iieq75L1MWkfLsnxVSVtByVtZyZV84ZJ
      BjmVkZMtR20UqSsj2+O23jls7VtpglbrPaLxOugOn/0OHmAjn0JDN/JvHMRGhxiQ+2YAWpZSitly
      jNR93+2BEChrxrjLdC8JLDYRzhMP9ATXv2b9NVCfC05wynKBuEgz5pPf+hLGASbie3ZgBQRtYEp9
      R1SsK8N2gojulxNx3MPbgzbHXHKUcCENJkMlkyhlJQhUMKCSKOBcMuCiKBBNKZEomxhRJAnbXbwl
      aSfFxHGCeSx7wAeMLl76gwN2P39wzxRvHLfU88y8Y0ZmDO8I0ik6n9k4mTBnMglm1rZE0z6qfPCo
      OZm+foSnEe9hPCk/kzEEst274P78e4U7GDDZBNG1YETYqa96vV8dToVG+YLhzmKEP+TdDlGHfYeU
      7lQT+txoPhP2oV8LJkS/JQLj5Pn8DQ==
  - cronjob_id: 2
    name: feed-30064320
    first_slot: 1803859200
    last_slot: 1803859200
    manual: false
    kind: 0
    phase: Succeeded
    lease: null
    ended_at: 1803859232
    superseded: null
    body: !!binary |
      AcNahKUBM5eusYGBmYmxkQFaeZaXWl6shLVMAulCL5dKM1N0oeKwNItuONGFlTGuwgpqAf4CC4sZ
      2mCS/qUW0cUV3UsmHAENLa1wyCKVYFno8Y4c0YiMgMMg5NSNqcQoCj3FY6gxBqqprQUA
  - cronjob_id: 2
    name: feed-30064380
    first_slot: 1803862800
    last_slot: 1803862800
    manual: false
    kind: 1
    phase: Failed
    lease: null
    ended_at: 1803862832
    superseded: null
    body: !!binary |
      AcNahKUBM5eusYGBmYmxhQFaeZaXWl6shLVMAulCL5dKM1N0oeKwNItuONGFlTG4sDLELKygFuAv
      sLCYoQ0mKSu14FUwPHxx1NWI0gtZCxFlFr7iCblSp24ZhSPIoeUWDlmksgyzQeNaVJRfhNKqScoH
      NpSQk6lxLVLWgSUd5LSCyEs4XICcQTCVGEWhZxoMNcZANbW1AA==
  - cronjob_id: 2
    name: feed-30064440
    first_slot: 1803866400
    last_slot: 1803873600
    manual: false
    kind: 1
    phase: Missed
    lease: null
    ended_at: 1803873632
    superseded: '[[1803873600,1803873600]]'
    body: !!binary |
      AcNahKUBM5eusYGBmYmJiQFaeZaXWl6shLVMAulCL5dKM1N0oeKwNItuONGFlTG4sDLCLKygFuAv
      sLCYoQ0mKSu14PUrPHyBxUl4YgnIRJQyC1khESUVvkIJuSqnbsmEI6ChpRWyrAlCFlqCGdeiJUgM
      5cZGUcDqDAA=
  - cronjob_id: 2
    name: feed-late
    first_slot: 1803873600
    last_slot: 1803873600
    manual: false
    kind: 1
    phase: Succeeded
    lease: null
    ended_at: 1803873632
    superseded: null
    body: !!binary |
      AcNahKUBM5cutBJATnl5qeXFSljLI5AO9DKpNDNFFyoOS6/IBhNdSBmDCykTzEIKajj+ggqLGdpg
      kv6lFdHFFN1LJBwBDS2lcMgilVxZ6HEOi2RE4sdhCHKKxlRiFIWeyjHUGIPVFJcWpBYBcyeoNQFJ
      ZcYGBmYmJiYGwAoUAA==
  - cronjob_id: 2
    name: feed-30064620-gap
    first_slot: 1803877200
    last_slot: 1803884400
    manual: false
    kind: 3
    phase: Unknown
    lease: null
    ended_at: 1803884400
    superseded: null
    body: !!binary |
      AaXUwQ7CIAwG4Ff54x1DROfZd/AFFtYJiRlmYBYPvLswmejEaLJrm6ahtF+RsDYcFxOcV9tqw9mp
      vsxM62iwq6JLsXJu01U3LMWnvS01+BstMaK1+0QrNfkJ1wKkMiDPeUY+eqnCYbwjdUB4VwRKaetM
      f1vjqMgSBEYQoOoGnUFaVpypdRjCKcApmmoQz1NLggzThzOoH52gXRG9om85uJy2EmdffiUR95rd
      52xiT3jv7w==
  - cronjob_id: 2
    name: feed-30064800
    first_slot: 1803888000
    last_slot: 1803888000
    manual: false
    kind: 2
    phase: Running
    lease: null
    ended_at: 137438953472
    superseded: null
    body: !!binary |
      AcNahKUBM5eusYGBmYmFgQFaeZaXWl6shLVMAulCL5dKM1N0oeKwNItuONGFlTG4sLLALKygFuAv
      sLCYoQ0mKSu1gkrz8oCJFbnMCoZEEkqJhaKMiIIKX5mEXJNTt2DCEc7QwgqHLFIBloUe7cjxjMgH
      OAxCTtyYSoyigFUhAA==
  state:
  - {name: since, value: '2027-02-28T23:00:00+00:00'}
  totals:
  - {cronjob_id: 1, day: 20812, succeeded: 1, failed: 0, displaced: 0, missed: 0, skipped: 0, excused: 0, unknown: 0, not_archived: 0,
    made_up: 0, on_time: 0, timed: 1, run_seconds: 10, longest_seconds: 10, lock_seconds: 19, manual_runs: 0, retries: 0,
    interventions: 0}
  - {cronjob_id: 2, day: 20878, succeeded: 2, failed: 1, displaced: 0, missed: 2, skipped: 0, excused: 0, unknown: 0, not_archived: 3,
    made_up: 0, on_time: 3, timed: 2, run_seconds: 60, longest_seconds: 30, lock_seconds: 0, manual_runs: 0, retries: 0, interventions: 1}
answers:
  entries:
    entries:
    - receipt:
        metadata: {name: feed-30064800, namespace: news}
        spec: {cronJob: feed, cronJobUID: uid-feed, runId: feed-30064800, trigger: Schedule, scheduledAt: '2027-03-01T08:00:00Z',
          queue: feed, work: Queue, duplicateKey: '2027-03-01T08:00:00+00:00', schedule: 0 * * * *, timeZone: UTC}
        status:
          phase: Running
          reason: Started
          summary: Running
          readBeforeLock: NotRead
          mutation: NotAttempted
          windowCost: DelayOnly
          mustReread: false
          nextAction: None
          rule: nothing-owed
          slots: {first: '2027-03-01T08:00:00Z', last: '2027-03-01T08:00:00Z', count: 1}
          jobUID: uid-feed-30064800
          letGoAt: '2027-03-01T08:00:00Z'
          startedAt: '2027-03-01T08:00:02Z'
      slots: 1
    - receipt:
        metadata: {name: feed-30064620-gap, namespace: news}
        spec: {cronJob: feed, cronJobUID: uid-feed, runId: feed-30064620-gap, trigger: Schedule, scheduledAt: '2027-03-01T05:00:00Z',
          queue: feed, work: Queue, duplicateKey: '', schedule: 0 * * * *, timeZone: UTC}
        status:
          phase: Unknown
          reason: NotArchived
          summary: A gap in history. These 3 slots had no receipt left when the history service came to archive it.
          readBeforeLock: Unknown
          mutation: Unknown
          windowCost: None
          mustReread: false
          nextAction: None
          rule: ''
          slots: {first: '2027-03-01T05:00:00Z', last: '2027-03-01T07:00:00Z', count: 3}
      slots: 3
    - receipt:
        metadata: {name: feed-late, namespace: news}
        spec: {cronJob: feed, cronJobUID: uid-feed, runId: feed-late, trigger: Schedule, scheduledAt: '2027-03-01T04:00:00Z',
          queue: feed, work: Queue, duplicateKey: '2027-03-01T04:00:00+00:00', schedule: 0 * * * *, timeZone: UTC}
        status:
          phase: Succeeded
          reason: Completed
          summary: Succeeded
          readBeforeLock: NotRead
          mutation: NotAttempted
          windowCost: None
          mustReread: false
          nextAction: None
          rule: nothing-owed
          slots: {first: '2027-03-01T04:00:00Z', last: '2027-03-01T04:00:00Z', count: 1}
          jobUID: uid-feed-late
          letGoAt: '2027-03-01T04:00:00Z'
          startedAt: '2027-03-01T04:00:02Z'
          finishedAt: '2027-03-01T04:00:32Z'
          supersedes: feed-30064440
      slots: 1
    - receipt:
        metadata: {name: feed-30064440, namespace: news}
        spec: {cronJob: feed, cronJobUID: uid-feed, runId: feed-30064440, trigger: Schedule, scheduledAt: '2027-03-01T02:00:00Z',
          queue: feed, work: Queue, duplicateKey: '2027-03-01T02:00:00+00:00', schedule: 0 * * * *, timeZone: UTC}
        status:
          phase: Missed
          reason: NotWatched
          summary: Missed
          readBeforeLock: NotRead
          mutation: NotAttempted
          windowCost: DelayOnly
          mustReread: false
          nextAction: None
          rule: nothing-owed
          slots: {first: '2027-03-01T02:00:00Z', last: '2027-03-01T04:00:00Z', count: 3}
          finishedAt: '2027-03-01T04:00:32Z'
      slots: 2
      superseded:
      - {first: '2027-03-01T04:00:00Z', last: '2027-03-01T04:00:00Z'}
    - receipt:
        metadata: {name: feed-30064380, namespace: news}
        spec: {cronJob: feed, cronJobUID: uid-feed, runId: feed-30064380, trigger: Schedule, scheduledAt: '2027-03-01T01:00:00Z',
          queue: feed, work: Queue, duplicateKey: '2027-03-01T01:00:00+00:00', schedule: 0 * * * *, timeZone: UTC}
        status:
          phase: Failed
          reason: BackoffLimitExceeded
          summary: Failed
          readBeforeLock: NotRead
          mutation: NotAttempted
          windowCost: DelayOnly
          mustReread: false
          nextAction: None
          rule: nothing-owed
          slots: {first: '2027-03-01T01:00:00Z', last: '2027-03-01T01:00:00Z', count: 1}
          cause: {reason: Error, message: boom, exitCode: 3}
          jobUID: uid-feed-30064380
          letGoAt: '2027-03-01T01:00:00Z'
          startedAt: '2027-03-01T01:00:02Z'
          finishedAt: '2027-03-01T01:00:32Z'
      slots: 1
      actions:
      - {name: acknowledge-9, action: Acknowledge, by: ada, reason: known, at: '2027-03-01T09:00:00Z', succeeded: true, message: Done.,
        receipt: feed-30064380}
    - receipt:
        metadata: {name: feed-30064320, namespace: news}
        spec: {cronJob: feed, cronJobUID: uid-feed, runId: feed-30064320, trigger: Schedule, scheduledAt: '2027-03-01T00:00:00Z',
          queue: feed, work: Queue, duplicateKey: '2027-03-01T00:00:00+00:00', schedule: 0 * * * *, timeZone: UTC}
        status:
          phase: Succeeded
          reason: Completed
          summary: Succeeded
          readBeforeLock: NotRead
          mutation: NotAttempted
          windowCost: None
          mustReread: false
          nextAction: None
          rule: nothing-owed
          slots: {first: '2027-03-01T00:00:00Z', last: '2027-03-01T00:00:00Z', count: 1}
          jobUID: uid-feed-30064320
          letGoAt: '2027-03-01T00:00:00Z'
          startedAt: '2027-03-01T00:00:02Z'
          finishedAt: '2027-03-01T00:00:32Z'
      slots: 1
    - receipt:
        metadata:
          name: plain-14-a-29970226
          namespace: faults
          labels: {runreceipt.dev/cronjob: plain-14-a}
        spec: {cronJob: plain-14-a, cronJobUID: 3ef90ae7-462f-4c52-b9a0-17857add4528, runId: plain-14-a-29970226, trigger: Schedule,
          scheduledAt: '2026-12-25T15:46:00Z', queue: feed, work: Queue, duplicateKey: '2026-12-25T15:46:00Z', windowClosesAt: '2026-12-25T15:47:00Z',
          schedule: '* * * * *', timeZone: UTC}
        status:
          phase: Succeeded
          reason: Completed
          summary: Succeeded in 10s. It took the lock over from plain-14-e-29970225.
          readBeforeLock: NotRead
          mutation: Attempted
          windowCost: DuplicateRisk
          mustReread: true
          nextAction: Escalate
          rule: duplicate-risk
          slots: {first: '2026-12-25T15:46:00Z', last: '2026-12-25T15:46:00Z', count: 1}
          lock:
            name: plain-14
            owner: {namespace: faults-4ddaa9, runId: plain-14-a-29970226, cronJob: plain-14-a, pod: plain-14-a-29970226-ds558}
            heldSince: '2026-12-25T15:46:19Z'
            observedAgeSeconds: 21
            observedAge: 21s
            olderThanWindow: false
            state: Live
            staleThresholdSeconds: 600
            staleThresholdSource: Learned
            takeoverRule: WhenAbandoned
            fencingToken: 1798213579089365
          hold: {name: plain-14, lease: faults-4ddaa9/runreceipt-lock-plain-14, mode: BeforeStart, queuedSince: '2026-12-25T15:41:00Z',
            grantedAt: '2026-12-25T15:46:19Z', fencingToken: 1798213579089365, releasedAt: '2026-12-25T15:46:40Z'}
          guarded: true
          jobName: plain-14-a-29970226
          jobUID: 4a5a035d-90b5-4a2e-88a5-89bb04342a06
          letGoAt: '2026-12-25T15:46:19Z'
          startedAt: '2026-12-25T15:46:30Z'
          finishedAt: '2026-12-25T15:46:40Z'
          effects: {begun: 1, committed: 1}
          attempts:
          - {pod: plain-14-a-29970226-ds558, node: node, startedAt: '2026-12-25T15:46:30Z', finishedAt: '2026-12-25T15:46:31Z',
            container: work, exitCode: 0, reason: Completed}
          sidecar: {heardAt: '2026-12-25T15:46:29Z', pod: plain-14-a-29970226-ds558, sequence: 5, progressAt: '2026-12-25T15:46:30Z'}
          handedMustReread: true
          waitedFor: {namespace: faults-4ddaa9, runId: plain-14-e-29970225, cronJob: plain-14-e, pod: plain-14-e-29970225-6kp98}
          tookOverFrom: {namespace: faults-4ddaa9, runId: plain-14-e-29970225, cronJob: plain-14-e, state: Abandoned, started: true,
            keysInDoubt: 1}
          settings:
          - {name: lock, value: plain-14, source: CronJob}
          - {name: on-locked, value: Wait, source: CronJob}
          - {name: queue, value: feed, source: CronJob}
      slots: 1
  report:
    firstDay: '2026-12-01'
    lastDay: '2027-03-31'
    rows:
    - team: a
      namespace: {name: news, uid: uid-news}
      cronJob: feed
      cronJobs: 1
      totals: {succeeded: 2, failed: 1, missed: 2, notArchived: 3, onTime: 3, timed: 2, runSeconds: 60, longestSeconds: 30,
        interventions: 1}
      before: {}
    - team: a
      namespace: {name: faults, uid: uid-faults}
      cronJob: plain-14-a
      cronJobs: 1
      totals: {succeeded: 1, timed: 1, runSeconds: 10, longestSeconds: 10, lockSeconds: 19}
      before: {}
    overall:
      cronJobs: 2
      totals: {succeeded: 3, failed: 1, missed: 2, notArchived: 3, onTime: 3, timed: 3, runSeconds: 70, longestSeconds: 30,
        lockSeconds: 19, interventions: 1}
      before: {}
    historySince: '2027-02-28T23:00:00Z'
  logs:
  - {pod: p, container: work, at: '2027-03-01T01:00:00Z', exitCode: 3, text: 'boom

      '}
