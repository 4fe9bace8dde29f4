# Written by `python -m tests.docs.asyncapi`.
asyncapi: 3.1.0
info:
  title: Wakeline's Kafka topics
  version: 0.1.0
  description: '`kafka.topic_prefix` replaces `wakeline` in each address.'
defaultContentType: application/json
channels:
  inbox:
    address: wakeline.inbox
    description: Messages for agents. A value may also be Avro, in the single-object encoding.
    messages:
      record:
        payload:
          $ref: '#/components/schemas/InboxRecord'
        bindings:
          kafka:
            key:
              type: string
              maxLength: 128
              pattern: ^[A-Za-z0-9_][A-Za-z0-9_.:@=+~-]*(?!\n)$
              description: The agent's id.
  results:
    address: wakeline.results
    description: A record when a turn ends or starts waiting, at least once.
    messages:
      record:
        payload:
          $ref: '#/components/schemas/ResultRecord'
        bindings:
          kafka:
            key:
              type: string
              maxLength: 128
              pattern: ^[A-Za-z0-9_][A-Za-z0-9_.:@=+~-]*(?!\n)$
              description: The agent's id.
  dead_letters:
    address: wakeline.inbox.dead
    description: Records of the inbox that can never be delivered, with their own key and value.
    messages:
      record:
        contentType: application/octet-stream
        headers:
          type: object
          properties:
            wakeline-code:
              type: string
              description: A stable code for the cause.
            wakeline-reason:
              type: string
              description: The cause, for people.
            wakeline-origin:
              type: string
              description: The record's PARTITION-OFFSET-TIMESTAMP in the inbox topic.
            wakeline-truncated:
              type: string
              description: '`true` if it was too large to copy whole.'
          required:
          - wakeline-code
          - wakeline-reason
          - wakeline-origin
operations:
  receive_inbox:
    action: receive
    channel:
      $ref: '#/channels/inbox'
  send_results:
    action: send
    channel:
      $ref: '#/channels/results'
  send_dead_letters:
    action: send
    channel:
      $ref: '#/channels/dead_letters'
components:
  schemas:
    InboxRecord:
      title: InboxRecord
      description: A record of the inbox topic. `agent_type` creates the agent if it is new.
      type: object
      properties:
        content:
          anyOf:
          - type: string
          - type: array
            items:
              anyOf:
              - $ref: '#/components/schemas/TextPart'
              - $ref: '#/components/schemas/FilePart'
          - type: 'null'
          default: null
        id:
          anyOf:
          - type: string
            maxLength: 128
            pattern: ^[A-Za-z0-9_][A-Za-z0-9_.:@=+~-]*(?!\n)$
          - type: 'null'
          default: null
        mode:
          description: By default, the agent type's.
          anyOf:
          - enum:
            - interject
            - queue
          - type: 'null'
          default: null
        output_schema:
          anyOf:
          - type: object
          - type: 'null'
          default: null
        replaces:
          anyOf:
          - type: string
            maxLength: 128
            pattern: ^[A-Za-z0-9_][A-Za-z0-9_.:@=+~-]*(?!\n)$
          - type: 'null'
          default: null
        tenant:
          anyOf:
          - type: string
            maxLength: 128
            pattern: ^[A-Za-z0-9_][A-Za-z0-9_.:@=+~-]*(?!\n)$
          - type: 'null'
          default: null
        sender:
          anyOf:
          - type: string
            maxLength: 256
            minLength: 1
          - type: 'null'
          default: null
        agent_type:
          anyOf:
          - type: string
            maxLength: 128
            pattern: ^[A-Za-z0-9_][A-Za-z0-9_.:@=+~-]*(?!\n)$
          - type: 'null'
          default: null
        owner:
          anyOf:
          - type: string
            maxLength: 256
            minLength: 1
          - type: 'null'
          default: null
        metadata:
          anyOf:
          - type: object
          - type: 'null'
          default: null
      required: []
      additionalProperties: false
    TextPart:
      title: TextPart
      type: object
      properties:
        type:
          enum:
          - text
        text:
          type: string
      required:
      - type
      - text
      additionalProperties: false
    FilePart:
      title: FilePart
      description: An image or a PDF that was uploaded as a blob.
      type: object
      properties:
        type:
          enum:
          - file
        blob:
          type: string
          maxLength: 64
          pattern: ^[0-9a-f]{64}$
        media_type:
          type: string
          maxLength: 256
          minLength: 1
        name:
          anyOf:
          - type: string
            maxLength: 256
            minLength: 1
          - type: 'null'
          default: null
      required:
      - type
      - blob
      - media_type
      additionalProperties: false
    ResultRecord:
      title: ResultRecord
      description: '`id` is that of the event, so it is the same on every repeat.'
      type: object
      properties:
        id:
          type: string
        tenant:
          type: string
        agent:
          type: string
        agent_type:
          type: string
        seq:
          type: integer
        message_ids:
          type: array
          items:
            type: string
        metadata:
          type: object
        status:
          anyOf:
          - enum:
            - cancelled
            - completed
            - failed
          - enum:
            - waiting
        waiting_for:
          anyOf:
          - enum:
            - approval
            - budget
            - result
            - retry
          - type: 'null'
          default: null
        text:
          anyOf:
          - type: string
          - type: 'null'
          default: null
        output:
          default: null
        error:
          anyOf:
          - $ref: '#/components/schemas/Failure'
          - type: 'null'
          default: null
        usage:
          anyOf:
          - $ref: '#/components/schemas/Usage'
          - type: 'null'
          default: null
      required:
      - id
      - tenant
      - agent
      - agent_type
      - seq
      - message_ids
      - metadata
      - status
    Failure:
      title: Failure
      type: object
      properties:
        code:
          type: string
        message:
          type: string
      required:
      - code
      - message
    Usage:
      title: Usage
      description: Tokens, and what they cost. `input` leaves out the tokens that a cache read or wrote.
      type: object
      properties:
        input:
          type: integer
          default: 0
        output:
          type: integer
          default: 0
        cache_read:
          type: integer
          default: 0
        cache_write:
          type: integer
          default: 0
        credits:
          type: number
          default: 0.0
      required: []
