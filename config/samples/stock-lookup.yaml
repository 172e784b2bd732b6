# Two custom tools over the run's deps, which the model never sees. Try them with no cluster or model:
#   kubectl gatehouse call -f stock-lookup.yaml --workspace . --deps stock-lookup/deps.yaml lookup_stock sku=A-100
apiVersion: gatehouse.dev/v1alpha1
kind: ToolPolicy
metadata: {name: stock-lookup}
spec:
  customTools:
    - name: lookup_stock
      description: Say how many units of a product are in stock.
      category: read
      parameters:
        type: object
        properties:
          sku: {type: string, description: "The product's code, such as A-100."}
        required: [sku]
        additionalProperties: false
      # A tool reads {"args": ..., "deps": ...} and prints its result. -I keeps Python from importing
      # files that the model wrote.
      command:
        - python3
        - -I
        - -c
        - |
          import json, sys
          call = json.load(sys.stdin)
          sku, stock = call["args"]["sku"], call["deps"].get("stock", {})
          if sku not in stock:
              sys.exit(f"There is no product {sku}.")
          print(f"{sku}: {stock[sku]} in stock")
    - name: reserve_stock
      description: Reserve units of a product, which takes them out of stock.
      category: write
      parameters:
        type: object
        properties:
          sku: {type: string, description: "The product's code, such as A-100."}
          quantity: {type: integer, minimum: 1, default: 1}
        required: [sku]
        additionalProperties: false
      # A JSON merge patch in $GATEHOUSE_DEPS_PATCH changes deps for later calls. Parallel calls would
      # each start from the same count, so leave the run's parallelToolCalls off.
      command:
        - python3
        - -I
        - -c
        - |
          import json, os, sys
          call = json.load(sys.stdin)
          sku, quantity = call["args"]["sku"], call["args"]["quantity"]
          available = call["deps"].get("stock", {}).get(sku, 0)
          if quantity > available:
              sys.exit(f"Only {available} of {sku} in stock.")
          with open(os.environ["GATEHOUSE_DEPS_PATCH"], "w") as patch:
              json.dump({"stock": {sku: available - quantity}}, patch)
          print(f"Reserved {quantity} of {sku}; {available - quantity} left")
  permissions:
    allow: [lookup_stock, reserve_stock]   # the model gets no other tool
  gating:
    default: approve
    rules:
      - {tools: [lookup_stock], action: allow}
      - tools: [reserve_stock]
        when: has(deps.reserveWithoutAsking) && args.quantity <= deps.reserveWithoutAsking
        action: allow
  tests:
    - {tool: lookup_stock, args: {sku: A-100}, expect: allow}
    - {tool: reserve_stock, args: {sku: A-100, quantity: 10}, deps: {reserveWithoutAsking: 10}, expect: allow}
    - {tool: reserve_stock, args: {sku: A-100, quantity: 11}, deps: {reserveWithoutAsking: 10}, expect: approve}
    - {tool: reserve_stock, args: {sku: A-100}, expect: approve}
    - {tool: read_file, args: {path: README.md}, expect: block}
