(abstract_class_declaration name: (_) @name) @class
[(interface_declaration name: (_) @name) (type_alias_declaration name: (_) @name) (enum_declaration name: (_) @name)] @type
[(internal_module name: (_) @name) (module name: (_) @name)] @module
[(function_signature name: (_) @name) (method_signature name: (_) @name) (abstract_method_signature name: (_) @name)] @declaration
(public_field_definition name: (_) @name) @field
(interface_body (property_signature name: (_) @name) @field)
(type_alias_declaration value: (object_type (property_signature name: (_) @name) @field))
(required_parameter [(accessibility_modifier) "readonly"] pattern: (identifier) @name) @field
(enum_body [(property_identifier) @name (enum_assignment name: (_) @name)] @field)
