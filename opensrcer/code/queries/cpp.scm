; Added to those of C.
(class_specifier name: (_) @name body: (_)) @class
[(alias_declaration name: (_) @name) (concept_definition name: (_) @name)] @type
(namespace_definition name: (_) @name) @module
