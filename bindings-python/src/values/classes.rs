//! The classes of `anyring._php_types`.

use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::PyType;

pub struct Classes {
    pub object: Py<PyType>,
    pub members: Py<PyType>,
    pub enumeration: Py<PyType>,
    pub custom: Py<PyType>,
    pub list_with_references: Py<PyType>,
    pub dict_with_references: Py<PyType>,
    pub unreadable: Py<PyType>,
}

pub fn classes(py: Python<'_>) -> PyResult<&'static Classes> {
    static CLASSES: PyOnceLock<Classes> = PyOnceLock::new();
    CLASSES.get_or_try_init(py, || {
        let module = py.import("anyring._php_types")?;
        let class = |name| PyResult::Ok(module.getattr(name)?.cast_into::<PyType>()?.unbind());
        Ok(Classes {
            object: class("PhpObject")?,
            members: class("Members")?,
            enumeration: class("PhpEnum")?,
            custom: class("PhpCustom")?,
            list_with_references: class("ListWithReferences")?,
            dict_with_references: class("DictWithReferences")?,
            unreadable: class("UnreadableValueError")?,
        })
    })
}
