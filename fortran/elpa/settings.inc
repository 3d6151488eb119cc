! The procedures for one type of setting. elpa.F90 defines the words in capitals.

  subroutine SET(self, name, value, error)
    class(elpa_t), intent(in) :: self
    character(*), intent(in) :: name
    SETTING, intent(in) :: value
    integer, intent(out), optional :: error
    interface
      subroutine in_c(handle, name, value, status) bind(c, name='elpa_set_'//SUFFIX)
        import
        type(c_ptr), value :: handle
        character(kind=c_char), intent(in) :: name(*)
        SETTING, value :: value
        integer(c_int) :: status
      end subroutine
    end interface
    integer(c_int) :: status
    call in_c(self%handle, trim(name)//c_null_char, value, status)
    call report(status, error, 'set of '//name)
  end subroutine

  subroutine GET(self, name, value, error)
    class(elpa_t), intent(in) :: self
    character(*), intent(in) :: name
    SETTING, intent(inout) :: value
    integer, intent(out), optional :: error
    interface
      subroutine in_c(handle, name, value, status) bind(c, name='elpa_get_'//SUFFIX)
        import
        type(c_ptr), value :: handle
        character(kind=c_char), intent(in) :: name(*)
        SETTING :: value
        integer(c_int) :: status
      end subroutine
    end interface
    integer(c_int) :: status
    call in_c(self%handle, trim(name)//c_null_char, value, status)
    call report(status, error, 'get of '//name)
  end subroutine

#undef SETTING
#undef SUFFIX
#undef SET
#undef GET
