; What JavaScript and TypeScript share.
[(class_declaration name: (_) @name) (class name: (_) @name)] @class
[
  (function_declaration name: (_) @name)
  (generator_function_declaration name: (_) @name)
  (method_definition name: (_) @name)
  (variable_declarator name: (identifier) @name value: [(arrow_function) (function_expression) (generator_function)])
  (pair key: (property_identifier) @name value: [(arrow_function) (function_expression) (generator_function)])
  (assignment_expression
    left: [(identifier) @name (member_expression object: (_) @owner property: (_) @name)]
    right: [
      (arrow_function) (function_expression) (generator_function) (class)
      (assignment_expression right: (function_expression))
    ])
  (function_expression name: (_) @name)
] @function
(variable_declarator name: (identifier) @name) @variable
(variable_declarator
  name: [
    (array_pattern (identifier) @name)
    (object_pattern [(shorthand_property_identifier_pattern) @name (pair_pattern value: (identifier) @name)])
  ]) @minor
(for_in_statement kind: _ left: [(identifier) @name @minor (array_pattern (identifier) @name @minor)])
(pair key: (property_identifier) @name) @minor
(assignment_expression
  left: (member_expression object: (_) @_object property: (_) @name)
  (#any-of? @_object "exports" "module.exports")) @variable
(assignment_expression left: (member_expression property: (_) @name)) @minor
(call_expression
  function: (identifier) @_runner
  arguments: (arguments . (string . (string_fragment) @name))
  (#any-of? @_runner "describe" "suite" "it" "test")) @test
[(arrow_function) (function_expression) (generator_function)] @closure
