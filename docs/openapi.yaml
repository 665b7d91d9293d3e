openapi: 3.1.0
info:
  title: ripstopd
  version: "1"
  description: >-
    The node agent's API, served alike on its Unix socket and on TCP. Anyone who can connect may
    read. Any method but GET needs root or the agent's own user on the socket; over TCP it needs a
    trusted client certificate, or the bearer token over TLS or loopback. A write that asks for a dry
    run in any way that its route does not list gets 400. A client with too many requests
    waiting gets 429 on any route. What is unknown is null or
    absent. Later versions may add members to any object.
servers:
  - url: http://127.0.0.1:19315
paths:
  /:
    get:
      summary: The routes that this agent serves
      responses:
        "200":
          description: Each as a method and a path
          content:
            application/json:
              schema:
                type: object
                required: [routes]
                properties:
                  routes: {$ref: "#/components/schemas/Texts"}
  /healthz:
    get:
      summary: The agent lives; this says nothing of the node
      responses:
        "200": {$ref: "#/components/responses/Text"}
  /metrics:
    get:
      summary: The node and the agent, for Prometheus
      responses:
        "200": {$ref: "#/components/responses/Text"}
  /metrics/node_exporter:
    get:
      summary: The node_infiniband_* series of node_exporter
      responses:
        "200": {$ref: "#/components/responses/Text"}
  /metrics/dcgm_exporter:
    get:
      summary: The DCGM_FI_DEV_* series of dcgm-exporter that NVML gives
      responses:
        "200": {$ref: "#/components/responses/Text"}
  /v1/verdict:
    get:
      summary: The last judgement, as `ripstop check --json` prints one
      responses:
        "200":
          description: The status is 200 whatever the verdict
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Report"}
  /v1/ports:
    get:
      summary: The ports with their rates, resources and configuration
      responses:
        "200":
          description: The last readings
          content:
            application/json:
              schema:
                type: object
                required: [version, node, time, ports]
                properties: &machine
                  version: {const: 1}
                  node: {$ref: "#/components/schemas/Known"}
                  time: {$ref: "#/components/schemas/Time"}
                  ports: {type: array, items: {$ref: "#/components/schemas/Port"}}
                  product: {$ref: "#/components/schemas/Known"}
                  kernel: {$ref: "#/components/schemas/Known"}
                  stack: {$ref: "#/components/schemas/Known"}
                  needs_root: {type: boolean, description: Some values were denied}
                  modules:
                    type: object
                    additionalProperties:
                      type: object
                      properties:
                        loaded: {type: [boolean, "null"]}
                        version: {$ref: "#/components/schemas/Known"}
                  host:
                    type: object
                    properties:
                      vendor: {$ref: "#/components/schemas/Known"}
                      serial: {$ref: "#/components/schemas/Known", description: The machine's}
                      bios: {$ref: "#/components/schemas/Known"}
                      memory_bytes: {type: [integer, "null"], description: With the crash kernel's}
                      memory_retired_bytes: {type: [integer, "null"]}
                      memory_corrected_errors: {type: [integer, "null"], description: Null without EDAC}
                      memory_uncorrected_errors: {type: [integer, "null"]}
                      cpus: {type: [integer, "null"]}
                      clock_synchronised: {type: [boolean, "null"]}
                      dimms:
                        type: array
                        description: Those that have had errors in this boot
                        items:
                          type: object
                          properties:
                            label: {type: string}
                            corrected: {type: integer}
                            uncorrected: {type: integer}
                      nvme:
                        type: array
                        items:
                          type: object
                          properties:
                            name: {type: string}
                            state: {type: string}
                            serial: {$ref: "#/components/schemas/Known"}
                            firmware: {$ref: "#/components/schemas/Known"}
                            model: {$ref: "#/components/schemas/Known"}
                            namespaces: {type: array, items: {type: string}}
                            critical_warning: {type: [integer, "null"]}
                  mounts:
                    type: array
                    description: Those of the spec, then other disks and shares, which are not probed
                    items:
                      type: object
                      properties:
                        path: {type: string}
                        type: {type: [string, "null"], description: Null if it is not mounted}
                        source: {$ref: "#/components/schemas/Known"}
                        responds: {type: [boolean, "null"]}
                        writable: {type: [boolean, "null"]}
                        bytes: {type: [integer, "null"]}
                        free_bytes: {type: [integer, "null"]}
                        inodes: {type: [integer, "null"]}
                        free_inodes: {type: [integer, "null"]}
                  pci: {type: array, items: {$ref: "#/components/schemas/Function"}}
                  gpus: {type: array, items: {$ref: "#/components/schemas/Gpu"}}
  /v1/status:
    get:
      summary: The verdict without the ports, and the state of the agent itself
      responses:
        "200":
          description: What `ripstop status` shows
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Status"}
  /v1/events:
    get:
      summary: A page of the journal, oldest first
      description: Only events that are on disk are served. Ids only grow, and may have gaps.
      parameters:
        - {name: after, in: query, schema: {type: integer, minimum: 0, default: 0}}
        - name: limit
          in: query
          description: A page never has more than 1000 events, and ends once it has passed 1 MiB
          schema: {type: integer, minimum: 1, default: 1000}
        - {name: since, in: query, schema: {$ref: "#/components/schemas/Time"}}
        - {name: until, in: query, schema: {$ref: "#/components/schemas/Time"}}
        - {name: kind, in: query, schema: {type: string}}
        - {name: code, in: query, schema: {type: string}}
        - name: subject
          in: query
          description: Or a device, netdev, PCI address, serial number or UUID
          schema: {type: string}
        - {name: job, in: query, schema: {type: string}}
      responses:
        "200":
          description: While `more` is true, ask again with the last id as `after`
          content:
            application/json:
              schema:
                type: object
                required: [node, time, events, more]
                properties:
                  node: {$ref: "#/components/schemas/Known"}
                  time: {$ref: "#/components/schemas/Time"}
                  starts: {$ref: "#/components/schemas/Known", description: Since when the journal has the node's events}
                  events: {type: array, items: {$ref: "#/components/schemas/Event"}}
                  more: {type: boolean}
        "400": {$ref: "#/components/responses/Error"}
        "503": {$ref: "#/components/responses/Error"}
  /v1/history:
    get:
      summary: The node's outages and parts, which outlast the journal's events
      parameters:
        - name: since
          in: query
          description: Leave out the outages that ended earlier
          schema: {$ref: "#/components/schemas/Time"}
        - name: brief
          in: query
          description: Leave out `machine`, `parts`, and each outage's `findings` and `repairs`
          schema: {enum: ["0", "1", "false", "true"]}
      responses:
        "200":
          description: Both lists are oldest first
          content:
            application/json:
              schema:
                type: object
                required: [node, time, starts, dropped, outages]
                properties:
                  node: {$ref: "#/components/schemas/Known"}
                  time: {$ref: "#/components/schemas/Time"}
                  starts: {$ref: "#/components/schemas/Known", description: When the record begins}
                  dropped: {type: integer, description: Outages that gave way to newer ones}
                  outages: {type: array, items: {$ref: "#/components/schemas/Outage"}}
                  machine: {type: [object, "null"], additionalProperties: true}
                  parts: {type: array, items: {$ref: "#/components/schemas/Part"}}
        "400": {$ref: "#/components/responses/Error"}
  /v1/spec:
    get:
      summary: The spec in force
      parameters:
        - name: format
          in: query
          description: yaml names the file and line of each value
          schema: {enum: [json, yaml], default: json}
        - name: layer
          in: query
          description: The text of pushed.yaml alone, as it was pushed
          schema: {enum: [pushed]}
      responses:
        "200":
          description: The merged layers, which are valid as a push; empty if there is no spec
          content:
            application/json:
              schema: {type: object, additionalProperties: true}
            application/yaml:
              schema: {type: string}
        "400": {$ref: "#/components/responses/Error"}
        "404": {$ref: "#/components/responses/Error", description: Nothing has been pushed}
        "409": {$ref: "#/components/responses/Error", description: No good spec fits this node}
    put:
      summary: Replace the pushed layer
      security: &writer [{token: []}, {certificate: []}]
      parameters: &dry_run
        - name: dry_run
          in: query
          description: Store nothing, and reply with what the verdict would become
          schema: {enum: ["0", "1", "false", "true"]}
      requestBody:
        required: true
        content:
          application/yaml:
            schema: {type: string, description: YAML or JSON, maxLength: 1048576}
            example: "groups: {compute: {rate: 800}}"
      responses: &pushed
        "200":
          description: The change is on disk, and the node has been judged by it
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Outcome"}
        "400": {$ref: "#/components/responses/Error"}
        "401": {$ref: "#/components/responses/Error"}
        "403": {$ref: "#/components/responses/Error"}
        "413": {$ref: "#/components/responses/Error"}
        "503": {$ref: "#/components/responses/Error", description: The spec's files hang}
        "507": {$ref: "#/components/responses/Error", description: The disk is full}
    delete:
      summary: Drop the pushed layer
      security: *writer
      parameters: *dry_run
      responses: *pushed
  /v1/update-config:
    post:
      summary: gpud's updateConfig, stored in the pushed layer as the group infiniband
      security: *writer
      parameters: *dry_run
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              properties:
                method: {const: updateConfig}
                update_config: {type: object, additionalProperties: {type: string}}
            example:
              method: updateConfig
              update_config:
                accelerator-nvidia-infiniband: '{"at_least_ports":8,"at_least_rate":400}'
      responses: *pushed
  /v1/findings/clear:
    post:
      summary: Clear latched findings after a repair
      security: *writer
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [code]
              properties:
                code: {type: string}
                subject: {type: [string, "null"], description: "Without it, every subject"}
            example: {code: link_flap, subject: "mlx5_1:1"}
      responses:
        <<: &refusals
          "400": {$ref: "#/components/responses/Error"}
          "401": {$ref: "#/components/responses/Error"}
          "403": {$ref: "#/components/responses/Error"}
          "413": {$ref: "#/components/responses/Error"}
        "200":
          description: That nothing was open is no error
          content:
            application/json:
              schema:
                type: object
                required: [cleared, still_open, verdict, stored]
                properties:
                  cleared: {type: integer}
                  still_open:
                    $ref: "#/components/schemas/Findings"
                    description: Those whose fault still shows
                  verdict: {$ref: "#/components/schemas/Verdict"}
                  enforce:
                    type: array
                    description: As in the status. It says whether the node is still out.
                    items: {type: object, additionalProperties: true}
                  stored: {$ref: "#/components/schemas/Stored"}
  /v1/maintenance:
    post:
      summary: Start maintenance, in place of any that is under way
      security: *writer
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [for]
              properties:
                for: {type: string, description: A duration of at most 30d}
                reason: {type: [string, "null"], maxLength: 255}
                drain: {type: [boolean, "null"], description: Also take the node out of service}
            example: {for: 2h, reason: new firmware}
      responses: &maintained
        <<: *refusals
        "200":
          description: The state now
          content:
            application/json:
              schema:
                type: object
                required: [maintenance, stored]
                properties:
                  maintenance: {$ref: "#/components/schemas/Maintenance"}
                  ended: {type: boolean, description: Whether a DELETE found one under way}
                  stored: {$ref: "#/components/schemas/Stored"}
    delete:
      summary: End maintenance
      security: *writer
      responses: *maintained
  /v1/reports:
    post:
      summary: Raise, renew or clear the finding `reported`, for another tool's check
      security: *writer
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [name]
              properties:
                name: {type: string, maxLength: 63}
                ok: {const: true, description: "Clears it, in place of the members below"}
                severity: {enum: [info, warning, critical]}
                message: {type: string}
                ttl: {type: string, description: "A duration; without one, it never ends"}
            example: {name: disk, severity: warning, message: /scratch is 95% full, ttl: 10m}
      responses:
        <<: *refusals
        "200":
          description: The verdict that follows
          content:
            application/json:
              schema:
                type: object
                required: [verdict, stored]
                properties:
                  verdict: {$ref: "#/components/schemas/Verdict"}
                  stored: {$ref: "#/components/schemas/Stored"}
        "409": {$ref: "#/components/responses/Error", description: Too many reports are open}
  /v1/probe:
    post:
      summary: Probe between the node's own ports, and take the result into the verdict
      security: *writer
      requestBody:
        content:
          application/json:
            schema:
              type: object
              properties:
                force: &force {type: boolean, description: "Take ports that jobs use, and go on when a job arrives"}
                timeout: {type: string, description: "From 1s to 1h; 2m by default"}
            example: {timeout: 30s}
      responses:
        <<: &probe_refusals
          <<: *refusals
          "409":
            $ref: "#/components/responses/Error"
            description: Another probe is running, or this one was stopped and has no result
        "200":
          description: When the probe has ended, what `ripstop probe --json` prints
          content:
            application/json:
              schema:
                type: object
                required: [verdict, findings, paths]
                additionalProperties: true
                properties:
                  verdict: {$ref: "#/components/schemas/Verdict"}
                  findings: {$ref: "#/components/schemas/Findings"}
  /v1/probe/open:
    post:
      summary: Open ports for a probe between nodes
      description: >-
        A coordinator opens a session on each node. For each round it calls connect at both ends of
        every pair, run at one end and then at the other, and check at both. It then concludes and
        closes. Each call returns when its step has ended, within 25 s. A session ends by itself,
        with no finding, when a job arrives or its time is up.
      security: *writer
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [session]
              properties:
                session: &session {type: string, pattern: "^[A-Za-z0-9._-]{1,63}$", description: The coordinator chooses it}
                ports: &probe_ports
                  type: array
                  maxItems: 64
                  items: {type: object, required: [port], properties: {port: {type: string}}}
                force: *force
                timeout: {type: string, description: "The session's longest life, from 1s to 1h; 5m by default"}
                idle: {type: string, description: "It ends after this long without a step, which may have no ports; 1m by default"}
            example: {session: rack-7}
      responses:
        <<: *probe_refusals
        "200":
          description: The judged ports, or those of them that `ports` names
          content:
            application/json:
              schema:
                type: object
                required: [ports]
                properties:
                  ports:
                    type: array
                    items:
                      type: object
                      required: [port, fabric, rail, max_loss, skipped, endpoint]
                      properties:
                        port: {type: string}
                        fabric: {type: string, description: Ports of different fabrics are never paired}
                        rail: {type: string}
                        far_end: {$ref: "#/components/schemas/FarEnd"}
                        rate_gbps: {$ref: "#/components/schemas/Amount"}
                        max_loss: {type: number, description: "A share, from 0 to 1"}
                        min_gbps: {$ref: "#/components/schemas/Amount"}
                        skipped: {$ref: "#/components/schemas/Known", description: Why it takes no part}
                        optional: {type: boolean, description: That it is skipped leaves no doubt about the node}
                        endpoint: {type: [object, "null"], description: To be passed unchanged to its partner}
  /v1/probe/connect:
    post:
      summary: Give ports their partners for a round
      security: *writer
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [session, ports]
              properties:
                session: *session
                ports:
                  type: array
                  maxItems: 64
                  items:
                    type: object
                    required: [port, partner]
                    properties:
                      port: {type: string}
                      partner: {type: object, description: The other end's endpoint}
            example: {session: rack-7, ports: []}
      responses: &probe_step
        <<: *probe_refusals
        "200":
          description: The ports, in the order of the request
          content:
            application/json:
              schema:
                type: object
                required: [ports]
                properties:
                  ports:
                    type: array
                    items:
                      type: object
                      required: [port, problem, skipped]
                      properties:
                        port: {type: string}
                        problem: {$ref: "#/components/schemas/Known", description: Why neither path of the pair counts}
                        skipped: {$ref: "#/components/schemas/Known", description: Why it takes no further part}
                        path:
                          type: object
                          description: From run
                          properties:
                            end: {enum: [not_tested, measured, broken]}
                            loss: {$ref: "#/components/schemas/Amount"}
                            latency_us: {$ref: "#/components/schemas/Amount"}
                            gbps: {$ref: "#/components/schemas/Amount"}
                            reason: {$ref: "#/components/schemas/Known"}
  /v1/probe/run:
    post:
      summary: Have ports ping their partners and write to them
      security: *writer
      requestBody: &probe_call
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [session, ports]
              properties:
                session: *session
                ports: *probe_ports
            example: {session: rack-7, ports: []}
      responses: *probe_step
  /v1/probe/check:
    post:
      summary: Ask whether ports have answered throughout, since a dead partner looks like a cut cable
      security: *writer
      requestBody: *probe_call
      responses: *probe_step
  /v1/probe/conclude:
    post:
      summary: Raise and clear findings by a probe's result
      security: *writer
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [ports]
              properties:
                session: {type: string, description: "If given, it must still be open"}
                ports:
                  type: array
                  maxItems: 64
                  items:
                    type: object
                    required: [port, result]
                    properties:
                      port: {type: string}
                      result: {enum: [not_tested, passed, failed, slow, failed_unclear, slow_unclear, no_path]}
                      reason: {$ref: "#/components/schemas/Known"}
                      tries: {type: integer}
                      passes: {type: integer}
                      witnesses: {type: integer, description: "Partners with which it did badly, and which do well with others"}
                      partner: {$ref: "#/components/schemas/Known"}
                      loss: {$ref: "#/components/schemas/Amount"}
                      max_loss: {$ref: "#/components/schemas/Amount"}
                      gbps: {$ref: "#/components/schemas/Amount"}
                      min_gbps: {$ref: "#/components/schemas/Amount"}
                      expected_gbps: {$ref: "#/components/schemas/Amount"}
                      shares_switch: {type: boolean}
            example: {session: rack-7, ports: [{port: "mlx5_1:1", result: failed, loss: 0.15, max_loss: 0.01}]}
      responses:
        <<: *probe_refusals
        "200":
          description: The verdict that follows
          content:
            application/json:
              schema:
                type: object
                required: [verdict, ignored, stored]
                properties:
                  verdict: {$ref: "#/components/schemas/Verdict"}
                  ignored: {$ref: "#/components/schemas/Texts", description: Ports that the agent does not judge}
                  stored: {$ref: "#/components/schemas/Stored"}
  /v1/probe/close:
    post:
      summary: End a session
      security: *writer
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [session]
              properties:
                session: *session
            example: {session: rack-7}
      responses:
        <<: *refusals
        "200":
          description: Its helpers have ended. That it was not open is no error.
          content:
            application/json:
              schema:
                type: object
                required: [closed]
                properties:
                  closed: {type: boolean}
  /v1/watches:
    get:
      summary: The live heartbeat watches
      parameters:
        - {name: job, in: query, schema: {type: string}}
      responses:
        "200":
          description: All of them, or one job's
          content:
            application/json:
              schema:
                type: object
                required: [watches]
                additionalProperties: true
                properties:
                  watches: {type: array, items: {$ref: "#/components/schemas/Watch"}}
  /v1/evidence:
    get:
      summary: What this node knows of a job, for `ripstop explain`
      description: >-
        Stacks and exception texts go only to the rank's own user on the socket, and to a caller
        who may write. Anyone else gets the rest.
      parameters:
        - {name: job, in: query, schema: {type: string}, example: "4242"}
        - name: launch
          in: query
          schema: {type: string}
          description: In place of `job`, the newest job whose ranks have this RIPSTOP_TRACE_LAUNCH
      responses:
        "200":
          description: Also for a job that it never saw
          content:
            application/json:
              schema:
                type: object
                required: [version, node, job, now, watches, events]
                additionalProperties: true
                properties:
                  version: {const: 1}
                  node: {$ref: "#/components/schemas/Known"}
                  job: {type: string}
                  now: {$ref: "#/components/schemas/Time"}
                  tick_ms: {type: number, description: Beats closer than this look simultaneous}
                  watches: {type: array, items: {$ref: "#/components/schemas/Watch"}}
                  events: {type: array, items: {$ref: "#/components/schemas/Event"}}
                  truncated: {type: boolean, description: Older events or some ranks were left out}
                  attempts:
                    type: array
                    description: For a traced job, oldest first; src/trace/evidence.h has each field
                    items: {type: object, required: [uid, ranks], additionalProperties: true}
                  frames:
                    type: array
                    description: The stacks to which the attempts refer by index
                    items: {type: string}
        "400": {$ref: "#/components/responses/Error"}
        "503": {$ref: "#/components/responses/Error"}
  /v1/gate:
    get:
      summary: What `ripstop gate` decides by
      parameters:
        - {name: prolog, in: query, schema: {const: 1}, description: "On the socket: a job is starting, so a probe stops"}
      responses:
        "200":
          description: The facts, and the agent's own settings
          content:
            application/json:
              schema:
                type: object
                required: [version, verdict, policy]
                additionalProperties: true
                properties:
                  version: {const: 1}
                  verdict: {$ref: "#/components/schemas/Verdict"}
                  has_spec: {type: boolean}
                  in_boot_grace: {type: boolean}
                  in_maintenance: {type: boolean}
                  cause: {$ref: "#/components/schemas/Known"}
                  message: {$ref: "#/components/schemas/Known"}
                  node: {$ref: "#/components/schemas/Known"}
                  drain: {type: [boolean, "null"]}
                  partitions: {$ref: "#/components/schemas/Known"}
                  policy: {type: object, additionalProperties: true}
    post:
      summary: Record what `ripstop gate` did
      security: *writer
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [events]
              properties:
                events: {type: array, items: {type: object, additionalProperties: true}}
            example: {events: []}
      responses:
        <<: *refusals
        "200":
          description: They are in the journal
          content:
            application/json:
              schema: {type: object}
components:
  securitySchemes:
    token: {type: http, scheme: bearer}
    certificate: {type: mutualTLS}
  responses:
    Text:
      description: Plain text
      content:
        text/plain:
          schema: {type: string}
    Error:
      description: The cause, for people
      content:
        application/json:
          schema:
            type: object
            required: [error]
            properties:
              error: {type: string}
  schemas:
    Known: {type: [string, "null"]}
    Amount: {type: [number, "null"], minimum: 0}
    Texts: {type: array, items: {type: string}}
    Time: {type: string, format: date-time}
    Verdict: {enum: [fit, degraded, unfit, unknown]}
    Stored:
      type: boolean
      description: False if the disk is full, or has not stored the change within 5 s
    Gpu:
      type: object
      description: What NVML says. A value that is unknown or unsupported is null.
      required: [pci, state]
      properties:
        pci: {type: string}
        uuid: {$ref: "#/components/schemas/Known"}
        serial: {$ref: "#/components/schemas/Known"}
        model: {$ref: "#/components/schemas/Known"}
        part: {$ref: "#/components/schemas/Known"}
        vbios: {$ref: "#/components/schemas/Known"}
        inforom: {$ref: "#/components/schemas/Known"}
        driver: {$ref: "#/components/schemas/Known"}
        state: {enum: [answered, lost, timed_out, failed]}
        error: {type: [string, "null"], description: "Why it did not answer, or the first call that failed"}
        index: {type: [number, "null"], description: As nvidia-smi counts}
        module: {type: [number, "null"], description: Its position on the baseboard}
        temperature: {type: [number, "null"], description: Degrees Celsius}
        memory_temperature: {type: [number, "null"]}
        temperature_margin: {type: [number, "null"], description: Degrees below its limit}
        power_watts: {type: [number, "null"]}
        power_limit_watts: {type: [number, "null"]}
        utilization: {type: [number, "null"], description: Percent}
        sm_clock_mhz: {type: [number, "null"]}
        memory_used_bytes: {type: [number, "null"]}
        memory_total_bytes: {type: [number, "null"]}
        ecc_corrected: {type: [number, "null"], description: Since its last reset}
        ecc_uncorrected: {type: [number, "null"]}
        ecc_corrected_lifetime: {type: [number, "null"]}
        ecc_uncorrected_lifetime: {type: [number, "null"]}
        rows_corrected: {type: [number, "null"], description: Rows remapped}
        rows_uncorrected: {type: [number, "null"]}
        retired_pages: {type: [number, "null"]}
        pcie_generation: {type: [number, "null"]}
        pcie_max_generation: {type: [number, "null"]}
        pcie_replays: {type: [number, "null"]}
        nvlink_count: {type: [number, "null"]}
        nvlinks_up: {type: [number, "null"], description: Active or asleep}
        fabric_clique: {type: [number, "null"]}
        persistence: {type: [boolean, "null"]}
        mig: {type: [boolean, "null"]}
        ecc: {type: [boolean, "null"]}
        sram_threshold_exceeded: {type: [boolean, "null"]}
        remap_pending: {type: [boolean, "null"]}
        remap_failed: {type: [boolean, "null"]}
        recovery_action: {enum: [none, reset, reboot, drain_p2p, drain_and_reset, null]}
        fabric_state: {enum: [not_started, in_progress, completed, null]}
        fabric_cluster: {$ref: "#/components/schemas/Known"}
        slowdowns:
          type: [array, "null"]
          items: {enum: [power_brake, hardware_thermal, hardware, thermal, power_cap]}
    FarEnd:
      type: [object, "null"]
      properties:
        switch: {$ref: "#/components/schemas/Known"}
        id: {$ref: "#/components/schemas/Known"}
        port: {$ref: "#/components/schemas/Known"}
    Findings:
      type: array
      description: Worst first. No two share both code and subject.
      items:
        type: object
        required: [code, severity, subject, message]
        properties:
          code: {type: string}
          severity: {enum: [info, warning, critical]}
          subject: {type: string}
          message: {$ref: "#/components/schemas/Known"}
          expected: {$ref: "#/components/schemas/Known"}
          observed: {$ref: "#/components/schemas/Known"}
          action: {$ref: "#/components/schemas/Known"}
          repair: {enum: [configure, reset, reboot, reseat, replace, fabric], description: The first thing to try}
          broken: {type: boolean, description: "Present if no spec, switch or job can have caused it"}
          xid: {type: integer, description: The number in the kernel log}
          uuid: {type: string, description: "The GPU's, where the kernel log gave it"}
          clears: {type: string, description: "How, for one that a good reading does not clear"}
          since: {$ref: "#/components/schemas/Time"}
          pci: {$ref: "#/components/schemas/Known"}
          serial: {$ref: "#/components/schemas/Known"}
          device: {type: string}
          netdev: {type: string}
          group: {type: string}
          far_end: {$ref: "#/components/schemas/FarEnd"}
          affects: {$ref: "#/components/schemas/Texts"}
          jobs: {$ref: "#/components/schemas/Texts"}
    Report:
      type: object
      required: [version, node, time, verdict, findings, ports]
      properties:
        <<: *machine
        verdict: {$ref: "#/components/schemas/Verdict"}
        reason: {$ref: "#/components/schemas/Known"}
        has_spec: {type: boolean}
        boot_grace: {type: boolean}
        findings: {$ref: "#/components/schemas/Findings"}
    Outcome:
      type: object
      required: [node, verdict, findings]
      properties:
        node: {$ref: "#/components/schemas/Known"}
        verdict: {$ref: "#/components/schemas/Verdict"}
        reason: {$ref: "#/components/schemas/Known"}
        findings: {$ref: "#/components/schemas/Findings"}
        digest: {$ref: "#/components/schemas/Known", description: Of the spec now in force}
        current_verdict: {$ref: "#/components/schemas/Verdict", description: In a dry run}
        no_longer_judged:
          $ref: "#/components/schemas/Texts"
          description: In a dry run, the keys and ports that are judged now and would not be
    Function:
      type: object
      description: A GPU, an adapter, or a bridge above one. Speeds are in GT/s.
      properties:
        address: {type: string}
        kind: {enum: [bridge, gpu, adapter]}
        parent: {$ref: "#/components/schemas/Known"}
        link_end: {type: boolean, description: It is the downstream end of a link}
        adapter: {type: string, description: The one that a GPU should use}
        speed: {$ref: "#/components/schemas/Amount"}
        max_speed: {$ref: "#/components/schemas/Amount"}
        width: {$ref: "#/components/schemas/Amount"}
        max_width: {$ref: "#/components/schemas/Amount"}
        numa_node: {$ref: "#/components/schemas/Amount"}
        max_read_request: {$ref: "#/components/schemas/Amount"}
        ats: {type: [boolean, "null"]}
        acs_redirect: {type: [boolean, "null"]}
        aer: {$ref: "#/components/schemas/Amounts"}
    Amounts: {type: object, additionalProperties: {$ref: "#/components/schemas/Amount"}}
    Port:
      type: object
      required: [device, port, state, counters]
      properties:
        device: {type: string}
        port: {type: integer}
        pci: {$ref: "#/components/schemas/Known"}
        netdev: {$ref: "#/components/schemas/Known"}
        group: {$ref: "#/components/schemas/Known"}
        judged: {type: boolean}
        role: {enum: [physical, virtual, management, planes]}
        representor: {type: boolean, description: "Present if the port has no cable, in switchdev mode"}
        state: {$ref: "#/components/schemas/Known"}
        phys_state: {$ref: "#/components/schemas/Known"}
        link_layer: {enum: [InfiniBand, Ethernet, null]}
        rate_gbps: {$ref: "#/components/schemas/Amount"}
        mtu: {$ref: "#/components/schemas/Amount"}
        guid: {$ref: "#/components/schemas/Known"}
        node_guid: {$ref: "#/components/schemas/Known"}
        lid: {$ref: "#/components/schemas/Amount"}
        roce_v2_gid: {type: [boolean, "null"]}
        pfc: {type: array, items: {type: integer}, description: Priorities with flow control}
        ecn: {type: array, items: {type: integer}}
        driver: {$ref: "#/components/schemas/Known"}
        firmware: {$ref: "#/components/schemas/Known"}
        board: {$ref: "#/components/schemas/Known"}
        model: {$ref: "#/components/schemas/Known"}
        serial: {$ref: "#/components/schemas/Known"}
        part: {$ref: "#/components/schemas/Known"}
        far_end: {$ref: "#/components/schemas/FarEnd"}
        bond_members:
          type: array
          items:
            type: object
            properties:
              netdev: {$ref: "#/components/schemas/Known"}
              pci: {$ref: "#/components/schemas/Known"}
              up: {type: [boolean, "null"]}
        cable:
          type: object
          properties:
            vendor: {$ref: "#/components/schemas/Known"}
            part: {$ref: "#/components/schemas/Known"}
            serial: {$ref: "#/components/schemas/Known"}
            celsius: {type: [number, "null"]}
            rx_milliwatts: {type: array, items: {type: number}}
            tx_milliwatts: {type: array, items: {type: number}}
        pcie: {$ref: "#/components/schemas/Function"}
        resources: {$ref: "#/components/schemas/Amounts"}
        jobs: {$ref: "#/components/schemas/Texts"}
        counters: {$ref: "#/components/schemas/Amounts", description: "Raw, by the kernel's names"}
        rates: {$ref: "#/components/schemas/Amounts", description: "A second; in /v1/ports only"}
        receive_bits_per_second: {$ref: "#/components/schemas/Amount"}
        transmit_bits_per_second: {$ref: "#/components/schemas/Amount"}
    Maintenance:
      type: [object, "null"]
      required: [since, until, reason]
      properties:
        since: {$ref: "#/components/schemas/Time"}
        until: {$ref: "#/components/schemas/Time"}
        reason: {$ref: "#/components/schemas/Known"}
        drain: {type: boolean}
        progress: {enum: [draining, empty, unknown, cannot_drain], description: Of a drain}
        detail: {type: string, description: The same in words}
    Status:
      type: object
      required: [version, node, time, verdict, findings, spec, maintenance, storage, notes]
      additionalProperties: true
      properties:
        version: {const: 1}
        node: {$ref: "#/components/schemas/Known"}
        time: {$ref: "#/components/schemas/Time"}
        verdict: {$ref: "#/components/schemas/Verdict"}
        reason: {$ref: "#/components/schemas/Known"}
        findings: {$ref: "#/components/schemas/Findings"}
        boot_grace: {type: boolean}
        agent:
          type: object
          properties:
            version: {type: string}
            started: {$ref: "#/components/schemas/Time"}
        maintenance: {$ref: "#/components/schemas/Maintenance"}
        spec:
          type: object
          properties:
            digest: {$ref: "#/components/schemas/Known", description: Of the values alone}
            sources: {$ref: "#/components/schemas/Texts"}
            pushed: {type: boolean}
            refused: {$ref: "#/components/schemas/Known", description: What is wrong in the files}
            overridden:
              type: array
              description: The files' values that the pushed spec replaces, or removes
              items:
                type: object
                properties:
                  key: {type: string}
                  file: {$ref: "#/components/schemas/Known"}
                  line: {type: integer}
                  value: {$ref: "#/components/schemas/Known"}
                  pushed: {$ref: "#/components/schemas/Known"}
        config:
          type: object
          description: What the last reload found in the config file
          properties:
            file: {type: string}
            changed: {$ref: "#/components/schemas/Texts", description: Keys that wait for a restart}
            refused: {$ref: "#/components/schemas/Known", description: Why a start would fail}
        storage:
          type: object
          properties:
            ok: {type: boolean}
            error: {$ref: "#/components/schemas/Known"}
            waiting: {type: integer, description: Events that are not on disk yet}
            last_id: {type: integer, description: Of the last event that is on disk}
            behind_ms:
              type: integer
              description: How long the current commit has taken, once that is over 1 s; else 0
        sweeps: {$ref: "#/components/schemas/Amounts", description: "Readings so far, by part"}
        notes: {$ref: "#/components/schemas/Texts", description: What an operator should know}
        enforce:
          type: array
          description: How the node stands with each scheduler that the agent is set up for
          items:
            type: object
            required: [scheduler, node, out, reason, latched, blocked, dry_run, error]
            properties:
              scheduler: {enum: [slurm, kubernetes]}
              node: {type: string}
              out: {type: boolean, description: "Ripstop keeps it out, or in a dry run would"}
              reason: {$ref: "#/components/schemas/Known"}
              latched: {type: boolean, description: It stays out for bouncing}
              blocked: {type: boolean, description: The breaker keeps it in service}
              dry_run: {type: boolean}
              error: {$ref: "#/components/schemas/Known"}
              acts: {type: boolean, description: False if the agent only keeps the condition}
              since: {type: [string, "null"], format: date-time, description: When it went out}
              broken: {type: boolean, description: The evidence is of broken hardware}
              counted: {type: boolean, description: "It is out, and the breaker counts it"}
              maintenance: {type: boolean, description: It is out for a maintenance}
              empty:
                type: [boolean, "null"]
                description: Whether its last job has left, once a maintenance has it out
              empty_error: {$ref: "#/components/schemas/Known", description: Why that is not known}
              held: {type: boolean, description: It stays out for a finding lost with the journal}
              other:
                $ref: "#/components/schemas/Known"
                description: The reason under which someone else keeps it out
              really_out: {type: boolean, description: The scheduler has Ripstop's drain or taint}
              waits_for: {$ref: "#/components/schemas/Known", description: Before it returns}
              breaker:
                type: [object, "null"]
                description: The last count, if the node is blocked or would be out in a dry run
                properties:
                  nodes: {type: integer}
                  allowed: {type: integer}
                  allowed_broken: {type: [integer, "null"], description: Null if they share the limit}
                  out: {type: integer, description: "Those really out, broken ones included"}
                  out_broken: {type: integer}
    Event:
      type: object
      description: Its other members depend on its kind; a finding's event has the finding's.
      required: [id, time, kind]
      additionalProperties: true
      properties:
        id: {type: integer}
        time: {$ref: "#/components/schemas/Time"}
        kind: {type: string}
        message: {$ref: "#/components/schemas/Known"}
        job: {$ref: "#/components/schemas/Known"}
    Outage:
      type: object
      description: A time in which one part had a critical finding
      required: [subject, part, serial, slot, cable, far_end, codes, start, end, excused, link]
      properties:
        subject: {$ref: "#/components/schemas/Known"}
        part: {enum: [adapter, gpu, null], description: Whose serial number `serial` is}
        serial: {$ref: "#/components/schemas/Known"}
        slot: {$ref: "#/components/schemas/Known", description: The PCI address}
        device: {$ref: "#/components/schemas/Known"}
        cable: {$ref: "#/components/schemas/Known", description: The cable's serial number}
        far_end: {type: [object, "null"], additionalProperties: true}
        codes: {type: array, items: {type: string}}
        link: {type: boolean, description: A cable or a switch can cause all of those codes}
        start: {$ref: "#/components/schemas/Time"}
        end: {$ref: "#/components/schemas/Known", description: Null while it lasts}
        why: {$ref: "#/components/schemas/Known", description: As in `finding_cleared`}
        by: {type: string}
        excused:
          enum: [maintenance, boot, spec, together, null]
          description: Why it does not count; `together` means that other links were lost with it
        findings:
          type: array
          description: The first 6, with `time`, `code`, `subject`, `message`, `observed` and `xid`
          items: {type: object, additionalProperties: true}
        repairs:
          type: array
          description: The last 8 reboots, clears, maintenances and new parts, as their events
          items: {type: object, required: [time, kind, message], additionalProperties: true}
    Part:
      type: object
      description: Its other members, such as `model` and `firmware`, depend on its kind.
      required: [part, subject, slot, serial, first_seen, last_seen, removed, previous_serial]
      additionalProperties: true
      properties:
        part: {enum: [adapter, gpu, cable]}
        subject: {type: string}
        slot: {$ref: "#/components/schemas/Known", description: The PCI address}
        serial: {type: string}
        first_seen: {$ref: "#/components/schemas/Time"}
        last_seen: {$ref: "#/components/schemas/Time", description: When these values were stored}
        removed: {$ref: "#/components/schemas/Known", description: When another took its place}
        previous_serial: {$ref: "#/components/schemas/Known"}
    Watch:
      type: object
      required: [watch, status]
      additionalProperties: true
      properties:
        watch: {$ref: "#/components/schemas/Known"}
        job: {$ref: "#/components/schemas/Known"}
        rank: {type: [integer, "null"]}
        pid: {type: [integer, "null"]}
        uid: {type: integer}
        status: {enum: [running, stalled, suspended]}
        period_ms: {type: integer}
        drops: {type: integer}
        range: {enum: [job, process, node]}
        report_only: {const: true, description: "`slurm.on_stall` does not act on this watch"}
        last_beat: {$ref: "#/components/schemas/Time"}
        silent_ms: {type: integer}
        deadline: {$ref: "#/components/schemas/Time"}
        step: {type: [integer, "null"]}
